"""Excel and OpenDocument workbooks. Unlike the other formats, they are read into memory."""

import io
import logging
from collections.abc import Iterator, Sequence

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from worker.files.columns import TEXT, Request
from worker.files.header import SEARCHED_LINES, Header, best_header, candidate, standing, widest
from worker.files.input_file import DecodedBlock, FileError
from worker.files.table import Cells, Table
from worker.messages.values import spell

logger = logging.getLogger(__name__)

BLOCK_ROWS = 2000


def read_workbook(data: bytes, request: Request) -> Iterator[DecodedBlock]:
    """The rows of the visible sheet whose header fits best; of equals, the first."""
    fields = request.fields
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            about.name: workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            for about in workbook.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible
        }
        tops = {name: _top(sheet) for name, sheet in sheets.items()}
        headers = {name: found for name, top in tops.items() if (found := best_header(top, fields))}
        if not headers:
            seen = [row for top in tops.values() for row in top]
            raise TEXT.missing(widest(seen).names if seen else [], fields.text_field)
        name, header = max(headers.items(), key=lambda item: standing(item[1], fields))
        sheet = sheets[name].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise FileError(f"not a readable workbook ({error}); if it is a zip, unpack it") from None
    table = Table(header, request, f" in sheet {name!r}")
    if others := [other for other in workbook.sheet_names if other != name]:
        logger.info("%s: sheets not read: %s", request.file, ", ".join(map(repr, others)))
    for start in range(header.line, len(sheet), BLOCK_ROWS):
        lines, records = zip(*_records(sheet, start, start + BLOCK_ROWS), strict=True)
        columns = [[""] * len(records) for _ in table.wanted]
        yield table.read(Cells(columns, dict(enumerate(records)), list(lines).copy))


def _top(sheet: CalamineSheet) -> list[Header]:
    records = _records(
        sheet.to_python(skip_empty_area=False, nrows=SEARCHED_LINES), 0, SEARCHED_LINES
    )
    return [candidate(cells, line) for line, cells in records]


def _records(
    sheet: Sequence[Sequence[object]], start: int, stop: int
) -> Iterator[tuple[int, list[str]]]:
    for line, values in enumerate(sheet[start:stop], start + 1):
        yield line, [spell(value) or "" for value in values]
