"""Turns a table's records, from a CSV file or a sheet, into rows."""

import logging
import re
from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple

from model_store.labels import whole_number
from model_store.limits import MAX_ID_CHARACTERS, MAX_TEXT_CHARACTERS
from worker.files.columns import ID, LABEL, TEXT, Request, named, no_header, no_such_column
from worker.files.header import Header, is_blank
from worker.files.input_file import DecodedBlock, FileError
from worker.messages.decoder import Decoded
from worker.messages.fields import VerdictFields
from worker.messages.refusals import Code, Failure, RefusalError
from worker.messages.rows import Rows, as_dicts, as_sparse_dicts
from worker.messages.values import (
    ANSWER,
    as_group,
    as_id,
    as_label,
    as_remembered,
    as_text,
    clean_column,
    require_accepted,
)

logger = logging.getLogger(__name__)

MISSHAPEN = "misshapen"
# How pandas, R, databases and spreadsheets write a missing value.
_MISSING = {"nan", "NaN", "NA", "N/A", "<NA>", "NULL", "null", r"\N"}
_MISSING |= {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
TOTAL = "(?i:(?:grand )?total:?)"
_TOTALS_ROW = re.compile(rf"\s*{TOTAL}[\s\d.,%]+")
_LIST_ITEM = re.compile(r"""'([^']*+)'|"([^"]*+)"|(-?[\d.]++)""")
_LIST = re.compile(rf"\[\s*+(?:(?:{_LIST_ITEM.pattern})[\s,]*+)*\]")
_OBJECT = re.compile(r"""\[?\{["']""")
_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+1\d")


class Cells(NamedTuple):
    """Consecutive records, as the columns in `Table.wanted`."""

    columns: list[list[str]]
    odd: dict[int, list[str] | None]
    """Whole records that need a closer look, by index; what `columns` holds for them is void.

    None stands for a record whose quotes cannot be made out.
    """
    lines: Callable[[], list[int]]


class Table:
    def __init__(self, header: Header, request: Request, where: str = "") -> None:
        names, given = header.names, request.fields
        self._names, self._has_header = names, header.line > 0
        self._is_by_number = names == [str(at + 1) for at in range(len(names))]
        self._request = request
        self._has_rounded_ids = False
        self._chosen = chosen = request.choose(names)
        # In a file of verdicts the id stands in for the text.
        text_name = chosen.id_field if isinstance(given, VerdictFields) else chosen.text_field
        if text_name is None:
            raise no_header(names, given)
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
        if chosen.label_field and ANSWER in names:
            self._indexes[ANSWER] = names.index(ANSWER)
        self._text_name = text_name
        self.text_at = self._indexes[text_name]
        self.wanted = sorted(set(self._indexes.values()))
        self._named_width = max(at + 1 for at, name in enumerate(names) if name)
        request.announce(chosen, where + (f" (header on line {header.line})" * (header.line > 1)))
        if header.doubtful_line:
            problem = "%s: line %d is taken for a title; if it is a row, move it below the header"
            logger.warning(problem, request.file, header.doubtful_line)

    def read(self, cells: Cells) -> DecodedBlock:
        columns = dict(zip(self.wanted, cells.columns, strict=True))
        filled = [True] * len(columns[self.text_at])
        problems: dict[int, str] = {}
        blanks = 0
        for index, record in cells.odd.items():
            if record is not None and is_blank(record):
                filled[index] = False
                blanks += 1
                continue
            if problem := self._problem(record):
                problems[index - blanks] = problem
            for at, column in columns.items():
                column[index] = record[at] if record and not problem else ""
        if blanks:
            columns = {at: list(compress(column, filled)) for at, column in columns.items()}
        by_name = {name: columns[at] for name, at in self._indexes.items()}
        return DecodedBlock(
            self._decode(by_name, problems), lambda: list(compress(cells.lines(), filled))
        )

    def _problem(self, cells: list[str] | None) -> str | None:
        if cells is None:
            return 'a quote is not closed, or one inside a quoted cell is not doubled ("")'
        width = len(self._names)
        if len(cells) < self._named_width or not is_blank(cells[width:]):
            others = "most rows have" if self._is_by_number else "the header has"
            return (
                f"it has {len(cells)} cells and {others} {width}; "
                "a cell that holds a separator or a line break needs quotes"
            )
        if all(cells[at].strip("\ufeff ") == self._names[at] for at in self._indexes.values()):
            return "it repeats the header"
        if self._has_header and {cell.strip("\ufeff ") for cell in cells} == set(self._names):
            raise FileError("it repeats its header in another order; give the parts as two files")
        if _TOTALS_ROW.fullmatch(" ".join(cells)) and any(map(str.isdigit, "".join(cells[1:]))):
            return "it is a row of totals"
        return None

    def _decode(self, columns: dict[str, list[str]], problems: dict[int, str]) -> Decoded:
        chosen = self._chosen
        texts = columns[self._text_name]
        rows = Rows(range(len(texts)), [None] * len(texts), texts, [None] * len(texts))
        refused: dict[int, RefusalError] = {}
        if chosen.label_field:
            rows.labels, refused = self._labels(columns[chosen.label_field], columns)
        if max(map(len, texts), default=0) > MAX_TEXT_CHARACTERS:
            refused |= clean_column(texts, as_text)[1]
        if chosen.id_field:
            ids: list[Any] = list(map(str.strip, columns[chosen.id_field]))
            if max(map(len, ids), default=0) > MAX_ID_CHARACTERS:
                refused |= clean_column(ids, as_id)[1]
            rows.ids = ids
            if "." in (all_ids := " ".join(ids)) or "," in all_ids:
                rows.ids = list(map(whole_number, ids))
                self._mention_rounded(all_ids)
        if chosen.slice_by:
            rows.groups, _ = clean_column(columns[chosen.slice_by], as_group)
            rows.group_field = chosen.slice_by
        if chosen.keep:
            rows.kept = as_dicts(chosen.keep, (columns[name] for name in chosen.keep))
        if chosen.remember:
            cleaned = [clean_column(columns[name], _as_remembered)[0] for name in chosen.remember]
            rows.remembered = as_sparse_dicts(chosen.remember, cleaned)
        failures = [refusal.at(at) for at, refusal in refused.items()]
        failures += [Failure(at, MISSHAPEN, problem) for at, problem in problems.items()]
        return Decoded(rows.without([failure.position for failure in failures]), 0, failures)

    def _labels(
        self, cells: list[str], columns: dict[str, list[str]]
    ) -> tuple[list[str | None], dict[int, RefusalError]]:
        labels, refused = clean_column(cells, _as_label)
        if ANSWER in columns:
            pairs = list(zip(labels, columns[ANSWER], strict=True))
            refused |= clean_column(pairs, lambda pair: require_accepted(*pair))[1]
        if self._is_by_number and (names := LABEL.usual_among(list(filter(None, set(labels))))):
            for at, text in enumerate(columns[self._text_name]):
                if labels[at] in names and TEXT.candidates([text], None):
                    refused[at] = RefusalError(Code.BAD_LABEL, "it is a header")
        return labels, refused

    def _mention_rounded(self, ids: str) -> None:
        if not self._has_rounded_ids and (rounded := _ROUNDED_ID.search(ids)):
            self._has_rounded_ids = True
            problem = "%s: ids such as %s have lost digits; in a spreadsheet, keep ids as text"
            logger.warning(problem, self._request.file, rounded[0])


def _as_label(cell: str) -> str | None:
    """pandas writes a list of labels, or an object, as Python spells it."""
    if (cell := cell.strip()) in _MISSING:
        return None
    if _LIST.fullmatch(cell):
        return as_label([whole_number("".join(item)) for item in _LIST_ITEM.findall(cell)])
    # 1,0 keeps its comma: beside other labels it may turn out to be two.
    return as_label({} if _OBJECT.match(cell) else cell if "," in cell else whole_number(cell))


def _as_remembered(cell: str) -> str | None:
    return as_remembered(whole_number(cell))
