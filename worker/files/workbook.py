"""Excel and OpenDocument workbooks. Unlike the other formats, they are read into memory."""

import io
import logging
from collections.abc import Iterator, Sequence

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from worker.files.columns import Request, no_header
from worker.files.header import SEARCHED_LINES, Header, best_header, candidate, standing, widest
from worker.files.headerless import is_by_number, numbered_header
from worker.files.input_file import DecodedBlock, FileError
from worker.files.sheet_gaps import without_gaps
from worker.files.table import Cells, Table
from worker.messages.fields import Fields
from worker.messages.values import spell

logger = logging.getLogger(__name__)

BLOCK_ROWS = 2000


def read_workbook(data: bytes, request: Request) -> Iterator[DecodedBlock]:
    """The rows of the visible sheet whose header fits best; of equals, the first."""
    fields = request.fields
    data, row_numbers = without_gaps(data)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            about.name: workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            for about in workbook.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible
        }
        tops = {name: _top(sheet) for name, sheet in sheets.items()}
        headers = {name: found for name, top in tops.items() if (found := _header(top, fields))}
        if not headers:
            seen = [row for top in tops.values() for row in top]
            raise no_header(widest(seen).names if seen else [], fields)
        name, header = max(headers.items(), key=lambda item: standing(item[1], fields))
        sheet = sheets[name].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise FileError(f"not a readable workbook ({error}); save it as CSV") from None
    table = Table(header, request, f" in sheet {name!r}")
    if others := [other for other in workbook.sheet_names if other != name]:
        logger.info("%s: sheets not read: %s", request.file, ", ".join(map(repr, others)))
    for start in range(header.skipped, len(sheet), BLOCK_ROWS):
        lines, records = zip(*_records(sheet, start, start + BLOCK_ROWS), strict=True)
        numbers = [row_numbers[line - 1] for line in lines] if row_numbers else list(lines)
        columns = [[""] * len(records) for _ in table.wanted]
        yield table.read(Cells(columns, dict(enumerate(records)), numbers.copy))


def _header(top: list[Header], fields: Fields) -> Header | None:
    header = best_header(top, fields)
    if header is None and is_by_number(fields) and (rows := [r for r in top if any(r.names)]):
        return numbered_header(rows, len(rows[0].names), "", fields)
    return header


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
