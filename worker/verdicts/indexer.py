"""Fills the index from the output topic and the journal."""

import time
from collections.abc import Callable, Sequence
from itertools import compress
from operator import attrgetter, itemgetter, methodcaller
from typing import Annotated, Any

import msgspec

from model_store.data import AUDIT, UNSURE
from worker.kafka.base import ConsumerRecords, Partition
from worker.mapping import map_past_failures
from worker.messages.refusals import RefusalError
from worker.verdicts.index import Index
from worker.verdicts.topic_reader import TopicReader
from worker.verdicts.verdict import examples_in

_ENTRIES_A_SAVE = 250_000
_UNREADABLE = (ValueError, TypeError, RecursionError, RefusalError)

Parse = Callable[[bytes], Any]
"""Reads a message in any format that the worker knows."""


class _Prediction(msgspec.Struct, gc=False):
    id: str | None
    label: str | None
    source: Annotated[str, msgspec.Meta(pattern=r"\A[-.\w]++/[0-9]{1,9}/[0-9]{1,13}\Z")]
    review: Any = None


_FOREIGN = _Prediction(None, None, "")
_from_json = msgspec.json.Decoder(_Prediction).decode
_from_msgpack = msgspec.msgpack.Decoder(_Prediction).decode


def catch_up(
    index: Index,
    reader: TopicReader,
    outputs: Sequence[Partition],
    journal: Partition,
    parse: Parse,
) -> None:
    """Add all that is written by now, which includes waiting for open transactions to end."""
    cluster, partitions, now_ms = reader.cluster, [*outputs, journal], int(time.time() * 1000)
    ends = cluster.high_watermarks(partitions)
    starts = cluster.offsets_at(partitions, now_ms - index.window_ms)
    wanted = {
        each: [range(max(starts[each], index.positions.get(each, 0)), ends[each])]
        for each in partitions
    }
    for polled in reader.read(wanted):
        if polled.partition == journal:
            _add_examples(index, polled)
        else:
            _add_predictions(index, polled, parse)
        index.positions[polled.partition] = polled.offsets[-1] + 1
        if index.unsaved >= _ENTRIES_A_SAVE:
            index.save(now_ms)
    for partition, end in ends.items():
        index.positions[partition] = max(end, index.positions.get(partition, 0))
    index.save(now_ms)


def _add_examples(index: Index, polled: ConsumerRecords) -> None:
    kind = str(polled.partition), None, None
    for offset, time_ms, value in zip(polled.offsets, polled.times, polled.values, strict=True):
        if record := examples_in(value):
            ids = list(filter(None, record.ids))
            index.add(ids, [kind] * len(ids), [offset] * len(ids), [time_ms] * len(ids))


def _add_predictions(index: Index, polled: ConsumerRecords, parse: Parse) -> None:
    predictions = _decode(polled.values, parse)
    ids = list(map(attrgetter("id"), predictions))
    predictions = list(compress(predictions, ids))
    sources = list(map(methodcaller("rpartition", "/"), map(attrgetter("source"), predictions)))
    reviews = list(map(attrgetter("review"), predictions))
    if reviews.count(None) < len(reviews):
        # With `--keep review` the field may hold anything.
        reviews = [review if review in (UNSURE, AUDIT) else None for review in reviews]
    labels = map(attrgetter("label"), predictions)
    index.add(
        list(filter(None, ids)),
        zip(map(itemgetter(0), sources), labels, reviews, strict=True),
        list(map(int, map(itemgetter(2), sources))),
        list(compress(polled.times, ids)),
    )


def _decode(values: Sequence[bytes | None], parse: Parse) -> list[_Prediction]:
    """The topic may hold several formats, and messages from other programs."""

    def slowly(at: int) -> _Prediction:
        return msgspec.convert(parse(values[at] or b""), _Prediction)

    quickly = _from_json if (values[0] or b"").startswith(b"{") else _from_msgpack
    predictions, misfits = map_past_failures(quickly, values, _UNREADABLE, _FOREIGN)
    others, _ = map_past_failures(slowly, misfits, _UNREADABLE, _FOREIGN)
    for at, prediction in zip(misfits, others, strict=True):
        predictions[at] = prediction
    return predictions
