"""Plays rows into the input topic as a live stream brings them: most with a label, some without."""

import threading
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from itertools import repeat

from worker.kafka.base import Producer
from worker.messages.encoder import encode_messages
from worker.messages.rows import Rows
from worker.stream.sender import send_paced

HELD_OUT_EVERY = 5
ANSWER_FIELD = "answer"


def held_out(rows: Rows) -> Rows:
    """Move every fifth row's label to a field that the worker does not learn from."""
    labels, kept = [], []
    for position, label, others in zip(
        rows.positions, rows.labels, rows.kept or repeat({}), strict=False
    ):
        is_held = position % HELD_OUT_EVERY == 0
        labels.append(None if is_held else label)
        kept.append({**others, ANSWER_FIELD: label if is_held else None})
    return replace(rows, labels=labels, kept=kept)


def feed(
    producer: Producer, topic: str, batches: Iterable[Rows], rate: float, stopping: threading.Event
) -> None:
    """Send until the rows run out or `stopping` is set, then close the producer."""
    messages = ((rows.ids, encode_messages(held_out(rows), labelled=True)) for rows in batches)
    with closing(producer):
        send_paced(producer, topic, messages, rate, stopping)
