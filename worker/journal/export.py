"""The journal's examples as JSON Lines."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from model_store.data import Outcome
from worker.journal.selection import Range, Where, matching_any
from worker.journal.survey import Survey
from worker.journal.topic import Journal

_OUTCOMES = {outcome.value: outcome.name.lower() for outcome in Outcome}


class Line(msgspec.Struct, omit_defaults=True, gc=False):
    version: int
    time: str
    source: str
    outcome: str
    id: str | None
    label: str
    text: str
    skipped: bool = False
    group: str | None = None
    served: str | None = None
    review: str | None = None
    remembered: dict[str, str] | None = None


def export(journal: Journal, within: Range, where: Sequence[Where] = ()) -> Iterator[bytes]:
    """Blocks of lines. Only the fold knows an example's version, so this runs it."""
    encoder, survey = msgspec.json.Encoder(), Survey.of(journal)
    wanted = survey.lineage.wanted(survey.cursor.seen)
    _, history = survey.recall(journal)
    for folded in history:
        flags = within.covers(folded) & ~survey.lineage.erased.covers(folded.numbers)
        if where:
            flags &= matching_any(where, folded.examples)
        shown, numbers, versions, outcomes = folded.where(flags)
        sources = [f"{source.topic}/{source.partition}" for source in shown.sources]
        optional = (shown.groups, shown.served, shown.reviews, shown.remembered)
        lines = map(
            Line,
            versions.tolist(),
            np.datetime_as_string(np.array(shown.times, "datetime64[ms]"), timezone="UTC").tolist(),
            [f"{sources[i]}/{o}" for i, o in zip(shown.source_indexes, shown.offsets, strict=True)],
            map(_OUTCOMES.__getitem__, outcomes.tolist()),
            shown.ids,
            shown.labels,
            shown.texts,
            (~wanted.covers(numbers)).tolist(),
            *(column or [None] * len(shown) for column in optional),
            strict=True,
        )
        yield encoder.encode_lines(lines)
