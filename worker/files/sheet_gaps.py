"""Takes the empty rows out of a workbook that has a cell far below the others.

calamine holds the whole rectangle around a sheet's cells, so one stray cell at Z1048576 would
take a gigabyte.
"""

import io
import re
import zipfile
from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from operator import itemgetter

from worker.files.input_file import DAMAGE, ZIP_MAGIC, FileError

MAX_EMPTY_CELLS = 10_000_000
_FEW_EMPTY_CELLS = 1_000_000

_EXCEL_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_MEGABYTE = re.compile(rb"(?s).{1,1000000}+[^>]*+>?")
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\b[^>]*? r=["']([A-Z]{1,3})(\d{1,7})[^>]*+(?<!/)>""")
_ROW_NUMBER = re.compile(rb"""(<(?:\w+:)?(?:row|c)\b[^>]*? r=["'][A-Z]*+)(\d{1,7})""")
# OpenDocument writes a gap as one row of empty cells, repeated.
_LONG_GAP = re.compile(
    rb'table:number-rows-repeated="\d{4,}"(?=[^>]*+>(?:\s*+<table:table-cell[^>]*/>)*+\s*+</)'
)


def without_gaps(data: bytes) -> tuple[bytes, list[int]]:
    """The workbook and, if its rows have moved up, the number that each had."""
    if not data.startswith(ZIP_MAGIC):
        return data, []
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
        if "content.xml" in archive.namelist():
            return _rewritten(archive, ["content.xml"], partial(_LONG_GAP.sub, b"")), []
        names = list(filter(_EXCEL_SHEET.fullmatch, archive.namelist()))
        sheets = [Extent(archive.read(name)) for name in names]
        if sum(sheet.empty_cells(sheet.rows[-1]) for sheet in sheets) <= _FEW_EMPTY_CELLS:
            return data, []
        rows = sorted({row for sheet in sheets for row in sheet.rows})
        for sheet in sheets:
            if sheet.empty_cells(bisect_right(rows, sheet.rows[-1])) > MAX_EMPTY_CELLS:
                raise FileError(
                    f"a sheet reaches to column {sheet.last_column}, which leaves over "
                    f"{MAX_EMPTY_CELLS:,} cells empty; delete the stray cells, or save it as CSV"
                )

        def move_up(place: re.Match[bytes]) -> bytes:
            return b"%b%d" % (place[1], max(1, bisect_right(rows, int(place[2]))))

        return _rewritten(archive, names, partial(_ROW_NUMBER.sub, move_up)), rows
    except (*DAMAGE, RuntimeError) as error:
        raise FileError(f"it is damaged or cut off ({error}); fetch it again") from None


class Extent:
    """Where an Excel sheet has values."""

    def __init__(self, xml: bytes) -> None:
        columns, rows, self._filled = {b"A"}, {b"1"}, 0
        for part in _MEGABYTE.finditer(xml):  # All the places at once would take ten times the XML.
            cells = _FILLED_CELL.findall(xml, *part.span())
            columns.update(map(itemgetter(0), cells))
            rows.update(map(itemgetter(1), cells))
            self._filled += len(cells)
        self.rows = sorted(map(int, rows))
        self.last_column = max(columns, key=lambda letters: (len(letters), letters)).decode()

    def empty_cells(self, height: int) -> int:
        letters = enumerate(reversed(self.last_column))
        width: int = sum((ord(letter) - ord("@")) * 26**place for place, letter in letters)
        return width * height - self._filled


def _rewritten(
    archive: zipfile.ZipFile, names: list[str], change: Callable[[bytes], bytes]
) -> bytes:
    with zipfile.ZipFile(data := io.BytesIO(), "w") as copy:
        for name in dict.fromkeys(archive.namelist()):
            copy.writestr(name, change(archive.read(name)) if name in names else archive.read(name))
    return data.getvalue()
