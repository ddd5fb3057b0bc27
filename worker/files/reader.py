"""Streams the rows of files, and accounts for every row that it cannot use."""

import logging
from collections.abc import Iterable, Iterator
from itertools import compress, filterfalse
from operator import not_
from pathlib import Path
from typing import NamedTuple

from model_store.errors import TallybirdError
from worker.files.columns import Request
from worker.files.formats import read_blocks
from worker.files.input_file import FileError, InputFile
from worker.files.label_census import LabelCensus
from worker.files.table import MISSHAPEN
from worker.messages.fields import Fields, VerdictFields
from worker.messages.refusals import Code, Failure
from worker.messages.rows import Rows

logger = logging.getLogger(__name__)

BAD_ROWS_SHOWN = 20
_NO_LABEL = "it has no label; fill it in, or name the label's column with --label-field"


class BadRow(NamedTuple):
    file: str
    row: int
    """Counted from 1, without the header and blank rows, as in the id FILENAME:ROW."""
    line: int
    code: str
    problem: str

    def __str__(self) -> str:
        return f"{self.file}: {self.described()}"

    def described(self) -> str:
        return f"row {self.row} (line {self.line}): {self.problem}"


def read_rows(
    paths: Iterable[Path | str],
    fields: Fields,
    need_labels: bool,
    *,
    ignore_labels: bool = False,
    accounts: list[Account] | None = None,
) -> Iterator[Rows]:
    """Non-empty batches of rows, in order, each with an id. The path "-" is standard input.

    With `need_labels`, a row without a label is a bad row. Bad rows are logged.
    A file that cannot be read, or has only bad rows, raises `TallybirdError`.
    Each file's `Account` is appended to `accounts`.
    """
    files = list(map(Path, paths))
    for path in files:  # Before any work is done on the earlier ones.
        if str(path) != "-" and (path.is_dir() or not path.exists()):
            raise TallybirdError(f"{path} is not a file; check the path")
    for path in files:
        with InputFile(path) as source:
            request = Request(source.name, fields, need_labels, ignore_labels)
            account = Account(source.name)
            if accounts is not None:
                accounts.append(account)
            try:
                yield from _read_file(source, request, account)
            except FileError as error:
                raise TallybirdError(f"{source.name}: {error}") from None


class Account:
    """What became of one file's rows."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._unreported: list[BadRow] = []
        self.used = self.skipped = self.bad = self.misshapen = self.empty = self.garbled = 0
        self._first_misshapen = ""
        self._labels = LabelCensus()

    @property
    def rows(self) -> int:
        return self.used + self.skipped + self.bad

    def add(self, used: Rows, skipped: int, bad_rows: list[BadRow]) -> None:
        self._unreported += bad_rows[: max(BAD_ROWS_SHOWN - self.bad, 0)]
        self.used += len(used)
        self.empty += used.texts.count("")
        if "\ufffd" in "".join(filterfalse(str.isascii, used.texts)):
            self.garbled += sum("\ufffd" in text for text in used.texts)
        self._labels.add(used.labels)
        self.skipped += skipped
        self.bad += len(bad_rows)
        if misshapen := [row for row in bad_rows if row.code == MISSHAPEN]:
            self._first_misshapen = self._first_misshapen or misshapen[0].described()
            self.misshapen += len(misshapen)
        if self.misshapen > BAD_ROWS_SHOWN:
            self._require_most_to_fit()
        if self.used:  # Until then, they may all have one cause, which deserves one line.
            for bad_row in self._unreported:
                logger.warning("%s", bad_row)
            self._unreported.clear()

    def close(self) -> None:
        if self.bad and not self.used:
            raise TallybirdError(f"{self._unreported[0]} (no row is usable)")
        self._require_most_to_fit()
        self._labels.warn_of_mistakes(self._file)
        if self.bad:
            logger.warning(
                "%s: left out %s of %s rows", self._file, f"{self.bad:,}", f"{self.rows:,}"
            )
        if self.empty:
            logger.warning("%s: rows used though their text is empty: %d", self._file, self.empty)
        if self.garbled:
            problem = "%s: rows with characters that cannot be read: %d; --encoding may help"
            logger.warning(problem, self._file, self.garbled)
        if self.skipped:
            logger.info("%s: stream notices skipped: %d", self._file, self.skipped)
        if not self.rows:
            logger.warning("%s has no rows", self._file)

    def _require_most_to_fit(self) -> None:
        if self.misshapen > self.used + self.bad - self.misshapen:
            raise FileError(f"most rows do not fit the table, such as {self._first_misshapen}")


def _read_file(source: InputFile, request: Request, account: Account) -> Iterator[Rows]:
    for (rows, skipped, failures), find_lines in read_blocks(source, request):
        first_row = account.rows + 1
        if request.need_labels:
            rows, unlabelled = rows.split()
            failures += [Failure(at, Code.BAD_LABEL, _NO_LABEL) for at in unlabelled.positions]
        if isinstance(request.fields, VerdictFields):
            nameless = compress(rows.positions, map(not_, rows.ids))
            failures += [Failure(at, Code.BAD_ID, "it has no id") for at in nameless]
            rows = rows.select(rows.ids)
        lines = find_lines() if failures else []
        bad_rows = [
            BadRow(source.name, first_row + position, lines[position], code, problem)
            for position, code, problem in sorted(failures)
        ]
        account.add(rows, skipped, bad_rows)
        if rows:
            rows.file = source.name
            rows.positions = list(map(first_row.__add__, rows.positions))
            if not any(rows.ids):
                rows.ids = [*rows.places()]
            elif not all(rows.ids):
                pairs = zip(rows.ids, rows.places(), strict=True)
                rows.ids = [given or place for given, place in pairs]
            yield rows
    account.close()
