"""The journal's examples as JSON Lines."""

from collections.abc import Iterator

import msgspec
import numpy as np

from model_store.data import Outcome
from worker.journal.ranges import Range
from worker.journal.replica import Replica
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
    group: str | None = None


def export(journal: Journal, within: Range) -> Iterator[bytes]:
    """Blocks of lines. Only the fold knows an example's version, so this runs it."""
    encoder = msgspec.json.Encoder()
    for folded in Replica.at_beginning(journal).follow(journal):
        rows = np.flatnonzero(within.covers(folded))
        shown = folded.examples.take(rows.tolist())
        sources = [f"{source.topic}/{source.partition}" for source in shown.sources]
        lines = map(
            Line,
            folded.versions()[rows].tolist(),
            np.datetime_as_string(np.array(shown.times, "datetime64[ms]"), timezone="UTC").tolist(),
            [f"{sources[i]}/{o}" for i, o in zip(shown.source_indexes, shown.offsets, strict=True)],
            map(_OUTCOMES.__getitem__, folded.outcomes[rows].tolist()),
            shown.ids,
            shown.labels,
            shown.texts,
            shown.groups or [None] * len(shown),
        )
        yield encoder.encode_lines(lines)
