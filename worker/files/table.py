"""Turns a table's records, from a CSV file or a sheet, into rows."""

import re
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from model_store.limits import MAX_ID_CHARACTERS, MAX_TEXT_CHARACTERS
from worker.files.columns import ID, LABEL, TEXT, named, no_such_column
from worker.files.header import Header, is_blank
from worker.files.request import Block, Request
from worker.messages.decoder import Decoded
from worker.messages.refusals import Failure, RefusalError
from worker.messages.rows import Rows, as_dicts
from worker.messages.values import as_group, as_id, as_label, as_text, clean_column

Record = tuple[int, list[str]]
"""The line on which a record starts, and its cells."""

UNBALANCED: list[str] = []
"""Stands, by identity, for the cells of a record whose quotes cannot be made out."""

# How pandas, R, databases and spreadsheets write a missing value.
_MISSING = frozenset(("nan", "NaN", "NA", "<NA>", "NULL", "null", r"\N", "#N/A"))
# pandas writes whole numbers as 1.0 as soon as one in the column is missing; NumPy adds e+00.
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0+(?:[eE]\+0+)?")


def _without_point(cell: str) -> str:
    whole = _WHOLE_FLOAT.fullmatch(cell)
    return whole[1] if whole else cell


class Table:
    def __init__(self, header: Header, request: Request, where: str = "") -> None:
        names, given = header.names, request.fields
        self._names = names
        self._request = request
        self._chosen = chosen = request.choose(names)
        if chosen.text_field is None:
            raise TEXT.missing(names, given.text_field)
        label_expected = request.need_labels or (given.label_field and not request.ignore_labels)
        if chosen.label_field is None and label_expected:
            raise LABEL.missing(names, given.label_field)
        if chosen.id_field is None and given.id_field:
            raise ID.missing(names, given.id_field)
        roles = filter(None, (chosen.text_field, chosen.label_field, chosen.id_field))
        self._indexes = {name: names.index(name) for name in roles}
        for name in given.extras:
            if not (found := named(names, name)):
                raise no_such_column(names, name, "the option that asks for it")
            self._indexes[name] = names.index(found[0])
        self._text_name = chosen.text_field
        self._named_width = max(at + 1 for at, name in enumerate(names) if name)
        request.announce(chosen, where + (f" (header on line {header.line})" * (header.line > 1)))

    def read(self, records: Iterable[Record]) -> Block:
        width, text_at = len(self._names), self._indexes[self._text_name]
        doubtful_texts = ("", self._text_name)
        # With the last index twice, `pick` gives a tuple even for one column.
        pick = itemgetter(*self._indexes.values(), text_at)
        picked: list[str] = []
        lines: list[int] = []
        problems: dict[int, str] = {}
        for line, cells in records:
            if len(cells) != width or cells[text_at].strip() in doubtful_texts:
                if cells is not UNBALANCED and is_blank(cells):
                    continue
                if problem := self._problem(cells):
                    problems[len(lines)] = problem
                    cells = [""] * width
            picked += pick(cells)
            lines.append(line)
        stride = len(self._indexes) + 1
        columns = {name: picked[at::stride] for at, name in enumerate(self._indexes)}
        return Block(self._decode(columns, problems), lines)

    def _problem(self, cells: list[str]) -> str | None:
        if cells is UNBALANCED:
            return 'a quote is not closed, or one inside a quoted cell is not doubled ("")'
        width = len(self._names)
        if len(cells) < self._named_width or not is_blank(cells[width:]):
            return (
                f"it has {len(cells)} cells and the header has {width}; "
                "a cell that holds a separator or a line break needs quotes"
            )
        if all(cells[at].strip("\ufeff ") == self._names[at] for at in self._indexes.values()):
            return "it repeats the header"
        return None

    def _decode(self, columns: dict[str, list[str]], problems: dict[int, str]) -> Decoded:
        chosen = self._chosen
        texts = columns[self._text_name]
        rows = Rows(range(len(texts)), [None] * len(texts), texts, [None] * len(texts))
        refused: dict[int, RefusalError] = {}
        if chosen.label_field:
            rows.labels, refused = clean_column(columns[chosen.label_field], self._as_label)
        if max(map(len, texts), default=0) > MAX_TEXT_CHARACTERS:
            refused |= clean_column(texts, as_text)[1]
        if chosen.id_field:
            ids: list[Any] = list(map(str.strip, columns[chosen.id_field]))
            if max(map(len, ids), default=0) > MAX_ID_CHARACTERS:
                refused |= clean_column(ids, as_id)[1]
            rows.ids = ids
            if ".0" in "".join(ids):
                rows.ids = list(map(_without_point, ids))
        if chosen.slice_by:
            rows.groups, _ = clean_column(columns[chosen.slice_by], as_group)
            rows.group_field = chosen.slice_by
        if chosen.keep:
            rows.kept = as_dicts(chosen.keep, (columns[name] for name in chosen.keep))
        failures = [refusal.at(at) for at, refusal in refused.items()]
        failures += [Failure(at, "bad_row", problem) for at, problem in problems.items()]
        return Decoded(rows.without([failure.position for failure in failures]), 0, failures)

    def _as_label(self, cell: str) -> str | None:
        if (cell := cell.strip()) in _MISSING:
            return None
        return as_label(_without_point(cell), self._request.admits)
