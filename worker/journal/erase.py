"""Taking examples out of the model, the journal and the store, for good."""

import html
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from model_store.errors import TallybirdError
from worker.journal import history, stores
from worker.journal.compaction import compact, is_unfinished
from worker.journal.history import Numbered
from worker.journal.lineage import Origin
from worker.journal.records import Labelled
from worker.journal.restore import put_in_service
from worker.journal.selection import Where, matching_any
from worker.journal.spans import Flags, Numbers, Spans
from worker.journal.survey import Survey
from worker.journal.tombstones import REMEMBERED
from worker.journal.topic import Journal, persistently

_SAMPLES = 5


@dataclass(frozen=True)
class Criteria:
    """An example goes if it meets any one of these."""

    ids: Sequence[str] = ()
    where: Sequence[Where] = ()
    containing: Sequence[str] = ()
    text_before: int | None = None
    """Only the text of these goes, and their counts stay."""


@dataclass
class Erasure:
    """What `erase` did, or would do."""

    examples: int = 0
    samples: list[tuple[str | None, str]] = field(default_factory=list)
    """The ids and texts of the first few."""
    unknown_ids: int = 0
    """Those asked for that no example in the journal has."""
    missing_fields: list[str] = field(default_factory=list)
    old_examples: int = 0
    was_unfinished: bool = False
    snapshots_deleted: int = 0
    is_rolled: bool = True
    has_import: bool = False
    has_cut: bool = False


class _Matcher:
    """Finds the examples, and other labels for the same id and text, such as corrections.

    After the first `seen` it takes no new tweet, as labels for that would not be refused in time.
    """

    def __init__(self, criteria: Criteria, seen: int) -> None:
        self._criteria, self._seen = criteria, seen
        self._ids = set(criteria.ids)
        self._phrases = list(map(_comparable, criteria.containing))
        self.texts_by_id: dict[str, set[int]] = defaultdict(set)

    def flags(self, examples: Labelled, numbers: Numbers) -> Flags:
        ids, texts, found = examples.ids, examples.texts, self.texts_by_id
        flags = matching_any(self._criteria.where, examples)
        comparable = list(map(_comparable, texts)) if self._phrases else []
        for phrase in self._phrases:
            flags |= np.array([phrase in text for text in comparable])
        flags &= numbers <= self._seen
        if self._ids:
            flags |= np.fromiter(map(self._ids.__contains__, ids), bool, len(ids))
        for row in np.flatnonzero(flags).tolist():
            if identity := ids[row]:
                found[identity].add(hash(texts[row]))
        for row in compress(range(len(ids)), map(found.__contains__, ids)):
            flags[row] |= hash(texts[row]) in found[ids[row] or ""]
        return flags


def preview(journal: Journal, criteria: Criteria) -> Erasure:
    """Writes nothing."""
    survey = Survey.of(journal)
    matcher = _Matcher(criteria, survey.cursor.seen)
    erasure = _find(journal, survey, matcher, criteria)
    if erasure.examples:  # Earlier labels for the same tweets show only on a second pass.
        erasure = _find(journal, survey, matcher, criteria)
    return erasure


def erase(journal: Journal, criteria: Criteria, store: Path) -> Erasure:
    """Safe to interrupt and to run again, and beside workers and other commands."""
    if journal.permissions and "DELETE" not in journal.permissions:
        raise TallybirdError(f"erasing needs the Delete permission on the topic {journal.name}")
    erasure, survey = persistently(lambda: _forget(journal, criteria))
    text_before = criteria.text_before if erasure.old_examples else None
    survey = compact(journal, text_before, survey)
    erasure.snapshots_deleted = stores.purge(store, survey.origin)
    erasure.is_rolled = survey.cursor.checkpoint is None or survey.cursor.checkpoint.rolled
    return erasure


def _find(journal: Journal, survey: Survey, matcher: _Matcher, criteria: Criteria) -> Erasure:
    erasure, fields = Erasure(), set[str]()
    asked = {each.field for each in criteria.where}
    for examples, numbers in history.examples(journal, survey.cursor):
        flags = matcher.flags(examples, numbers)
        erasure.examples += int(flags.sum())
        for row in np.flatnonzero(flags)[: _SAMPLES - len(erasure.samples)].tolist():
            erasure.samples.append((examples.ids[row], examples.texts[row]))
        if criteria.text_before is not None:
            is_old = np.array(examples.times) < criteria.text_before
            is_old &= ~survey.cursor.tombstones.covers(examples.ids)
            erasure.old_examples += int(
                (is_old & ~flags & ~survey.lineage.erased.covers(numbers)).sum()
            )
        if asked - fields:
            fields.update(*filter(None, examples.remembered or ()))
    erasure.unknown_ids = len(set(criteria.ids) - matcher.texts_by_id.keys())
    erasure.was_unfinished = is_unfinished(journal, survey)
    erasure.has_import, erasure.has_cut = survey.lineage.has_import, bool(survey.cursor.cut)
    # An earlier run may have erased the last example that had the field.
    if (missing := asked - fields) and not (survey.lineage.erasures or survey.cursor.cut):
        raise TallybirdError(
            f"no example in the journal has the field {min(missing)!r}; workers store only those "
            f"that `run --remember` names, here {', '.join(sorted(fields)) or 'none'}"
        )
    erasure.missing_fields = sorted(missing)
    return erasure


def _forget(journal: Journal, criteria: Criteria) -> tuple[Erasure, Survey]:
    """Refuse the ids from now on, then put a model in service that never had the examples."""
    survey = Survey.of(journal)
    matcher = _Matcher(criteria, survey.cursor.seen)
    erasure = _find(journal, survey, matcher, criteria)
    found_at, found = deepcopy(survey.cursor), matcher.texts_by_id
    # Those that had an example come last, so that they are the last to be forgotten.
    ids = [*(each for each in dict.fromkeys(criteria.ids) if each not in found), *found]
    for record in survey.cursor.tombstones.lacking(ids[-REMEMBERED:]).records():
        journal.append(record)
    cursor, lineage = survey.catch_up(journal).cursor, survey.lineage
    meanwhile = (matcher.flags(*each).any() for each in history.between(journal, found_at, cursor))
    if not erasure.examples and not any(meanwhile):
        return erasure, survey
    selected = []

    def survivors() -> Iterator[Numbered]:
        for examples, numbers in history.examples(journal, cursor):
            flags = matcher.flags(examples, numbers)
            selected.append(numbers[flags])
            yield history.where((examples, numbers), ~flags)

    model = history.base_model(journal, lineage, survey.model.settings, survey.model.lexicon)
    history.teach(model, survivors(), lineage.wanted(cursor.seen))
    erased = Spans.of(selected)
    erasure.examples = len(erased)
    if erased - lineage.erased:
        lineage = replace(lineage, erased=lineage.erased | erased, erasures=lineage.erasures + 1)
        put_in_service(journal, model, Origin(cursor, lineage))
    return erasure, survey


def _comparable(text: str) -> str:
    return unicodedata.normalize("NFC", html.unescape(text).casefold())
