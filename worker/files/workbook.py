"""Excel and OpenDocument workbooks. Unlike the other formats, a sheet is read into memory."""

import io
import logging
from collections.abc import Iterator, Sequence

from python_calamine import CalamineError, CalamineWorkbook

from worker.files.columns import TEXT
from worker.files.header import SEARCHED_LINES, Header, best_header, candidate, widest
from worker.files.request import Block, Request
from worker.files.source import FileError
from worker.files.table import Cells, Table
from worker.messages.values import spell

logger = logging.getLogger(__name__)

BLOCK_ROWS = 2000


def read_workbook(data: bytes, request: Request) -> Iterator[Block]:
    """The rows of the first sheet that has a text column."""
    seen: list[Header] = []
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            rows = [candidate(cells, line) for line, cells in _records(sheet, 0, SEARCHED_LINES)]
            if header := best_header(rows, request.fields):
                break
            seen += rows
        else:
            raise TEXT.missing(widest(seen).names if seen else [], request.fields.text_field)
    except CalamineError as error:
        raise FileError(f"not a readable workbook ({error}); if it is a zip, unpack it") from None
    table = Table(header, request, f" in sheet {name!r}")
    if others := [other for other in workbook.sheet_names if other != name]:
        logger.info("%s: sheets not read: %s", request.file, ", ".join(map(repr, others)))
    for start in range(header.line, len(sheet), BLOCK_ROWS):
        lines, records = zip(*_records(sheet, start, start + BLOCK_ROWS), strict=True)
        columns = [[""] * len(records) for _ in table.wanted]
        yield table.read(Cells(columns, dict(enumerate(records)), list(lines).copy))


def _records(
    sheet: Sequence[Sequence[object]], start: int, stop: int
) -> Iterator[tuple[int, list[str]]]:
    for line, values in enumerate(sheet[start:stop], start + 1):
        yield line, [spell(value) or "" for value in values]
