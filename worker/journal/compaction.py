"""Rewriting what the journal must keep behind a checkpoint, and deleting all before it.

Nothing counts until the checkpoint's record is written, and nothing is deleted until that has been
read back. So an interruption loses nothing, and leaves what the next run clears away.
"""

import os
from collections.abc import Iterator

import numpy as np

from model_store.counting.recent_labels import keys_of
from model_store.data import Outcome
from model_store.snapshots.format import capture, decode, encode
from worker.journal.history import Folded, Numbered, base_model, copies, teach
from worker.journal.records import Blob, Checkpoint, Copy, Padding
from worker.journal.spans import Flags, Numbers
from worker.journal.survey import REFUSED, Survey
from worker.journal.topic import Journal, OvertakenError, persistently

SEGMENT_BYTES = 8 << 20
# Some hosted brokers allow no less than 50 MiB.
_LARGEST_SEGMENT_BYTES = 50 << 20


def compact(
    journal: Journal, text_before: int | None = None, survey: Survey | None = None
) -> Survey:
    """Until the journal holds nothing erased, and no example from before `text_before`."""
    shortcuts = iter([survey])

    def attempt() -> Survey:
        nonlocal text_before
        known = next(shortcuts, None)
        now = known.catch_up(journal) if known else Survey.of(journal)
        _delete_behind(journal, now.cursor.checkpoint)
        if text_before is None and _is_clean(journal, now):
            return now
        checkpoint = _write_checkpoint(journal, now, text_before)
        if now.catch_up(journal).cursor.checkpoint == checkpoint:
            text_before = None
            _delete_behind(journal, checkpoint)
            if _is_clean(journal, now.catch_up(journal)):
                return now
        raise OvertakenError(journal.name)

    return persistently(attempt)


def is_unfinished(journal: Journal, survey: Survey) -> bool:
    """Whether an earlier `erase` left something to do."""
    checkpoint = survey.cursor.checkpoint
    if checkpoint is None:
        return bool(survey.lineage.erased) or REFUSED in survey.leftovers
    return bool(survey.lineage.erased or survey.leftovers or journal.start() < checkpoint.position)


def _is_clean(journal: Journal, survey: Survey) -> bool:
    checkpoint = survey.cursor.checkpoint
    can_now_roll = checkpoint and not checkpoint.rolled and _small_segments(journal)
    return not (is_unfinished(journal, survey) or can_now_roll)


def _write_checkpoint(journal: Journal, survey: Survey, text_before: int | None) -> Checkpoint:
    padding = _roll(journal, survey.cursor.journal)
    position = padding[-1]
    cursor, lineage = survey.catch_up(journal, position).cursor, survey.lineage
    serving, history = survey.recall(journal)
    age, copied, cut = _Age(text_before), 0, cursor.cut

    def copy_or_cut() -> Iterator[Numbered]:
        nonlocal copied, cut
        for folded in history:
            kept = ~lineage.erased.covers(folded.numbers)
            # An erasure that has only begun needs the text to take its counts out.
            is_old = kept & age.is_old(folded) & ~cursor.tombstones.covers(folded.examples.ids)
            if (young := folded.where(kept & ~is_old)).examples:
                copied += sum(
                    len(each) for _, each in journal.append_examples(_copy(position, young))
                )
            if is_old.any():
                old = folded.where(is_old)
                cut = max(cut, int(old.numbers[-1]))
                yield old.examples, old.numbers

    model = base_model(journal, lineage, survey.model.settings, survey.model.lexicon)
    version = model.version
    teach(model, copy_or_cut(), lineage.wanted(cursor.seen))
    snapshot = journal.append_blob(encode(serving.capture()))
    if model.version > version:
        base: Blob | None = journal.append_blob(encode(capture(model, None)))
    else:  # As it was, so that a merge of its classes can still be undone.
        base = lineage.base and journal.append_blob(journal.read_blob(lineage.base))
    rolled = len(padding) > 1 and survey.last_unvetted < padding[0]
    checkpoint = Checkpoint(cursor.journal, position, snapshot, copied, base, cut, rolled)
    journal.append(checkpoint)
    return checkpoint


def _copy(position: int, folded: Folded) -> Copy:
    examples, numbers, versions, outcomes = folded
    return Copy(position, examples, numbers.tolist(), versions.tolist(), outcomes.tobytes())


class _Age:
    """Tells which examples a cut takes, given in the journal's order."""

    def __init__(self, before: int | None) -> None:
        self._before = before
        self._young_keys: list[Numbers] = []

    def is_old(self, folded: Folded) -> Flags:
        examples = folded.examples
        if self._before is None:
            return np.zeros(len(examples), bool)
        is_old = np.array(examples.times) < self._before
        keys = keys_of(examples.ids, examples.texts).view(np.int64)
        self._young_keys.append(keys[~is_old])
        # A correction with an older timestamp than what it corrects must still come after it.
        follows = np.flatnonzero(is_old & (folded.outcomes != Outcome.LEARNED) & (keys != 0))
        if len(follows):
            is_old[follows] = ~np.isin(keys[follows], np.concatenate(self._young_keys))
        return is_old


def _small_segments(journal: Journal) -> int | None:
    """The size of the journal's segments, once it is small enough to fill. None if it cannot be."""
    cluster, name = journal.cluster, journal.name
    size = int(cluster.topic_config(name).get("segment.bytes", 1 << 30))
    for smaller in (SEGMENT_BYTES, _LARGEST_SEGMENT_BYTES):
        if size <= smaller:
            return size
        if cluster.alter_topic(name, "segment.bytes", str(smaller)):
            return smaller
    return None


def _roll(journal: Journal, identity: str) -> list[int]:
    """Append more than a segment holds, which no compression can shrink; give the offsets.

    A broker drops only whole segments, so the records to delete must end one.
    """
    if (size := _small_segments(journal)) is None:
        return [journal.append(Padding(identity, b""))]
    pieces = [journal.record_bytes] * (size // journal.record_bytes + 2)
    return [journal.append(Padding(identity, os.urandom(each))) for each in [*pieces, 0]]


def _delete_behind(journal: Journal, checkpoint: Checkpoint | None) -> None:
    if checkpoint is None or checkpoint.position <= journal.start():
        return
    for _ in copies(journal, checkpoint):
        pass
    for blob in filter(None, (checkpoint.snapshot, checkpoint.base)):
        decode(journal.read_blob(blob))
    journal.cluster.delete_records(journal.partition, checkpoint.position)
