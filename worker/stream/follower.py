"""Steps 2 to 4: a running worker's hold on the journal and on the model that follows it."""

import logging
import math
import time
from collections.abc import Callable, Generator, Iterator, Mapping

from model_store.data import Predictions
from model_store.errors import TallybirdError
from model_store.parallel import predict_ahead
from worker.journal.cursor import batches
from worker.journal.records import Claim, Entry, Labelled, Record
from worker.journal.recreation import stale_marks
from worker.journal.replica import Replica
from worker.journal.topic import Journal
from worker.messages.rows import Rows

_KEEP_ALIVE_SECONDS = 1.0
# Less than any erasure takes. A batch may have waited far longer, as for a schema registry.
_ERASURE_SECONDS = 0.25
_PIECE_TWEETS = 1000
# An encoder is a thousand times slower than the counts.
_ENCODER_PIECE_TWEETS = 64

log = logging.getLogger(__name__)


class Follower:
    """`on_progress` is told the lag after each batch, and may raise to end a long catch-up."""

    def __init__(
        self, journal: Journal, replica: Replica, on_progress: Callable[[int], None]
    ) -> None:
        self._journal = journal
        self._replica = replica
        self._on_progress = on_progress
        self._looked_for_erasures = -math.inf
        replica.skip_gap(journal)
        replica.on_long_work = lambda: on_progress(1)
        self._tail = journal.tail(replica.cursor.position)

    def append(
        self, labelled: Labelled, keep_alive: Callable[[], None] = lambda: None
    ) -> dict[int, Labelled]:
        """The records written, by offset."""
        journal = self._journal
        for reset in list(stale_marks(journal.cluster, self._replica.cursor, labelled)):
            log.warning("%s was created again; learning it from its start", reset.source.topic)
            self._fold_through(reset)
        if encoder := self._replica.model.encoder:
            labelled.vectors = []
            for start in range(0, len(labelled), _ENCODER_PIECE_TWEETS):
                texts = labelled.texts[start : start + _ENCODER_PIECE_TWEETS]
                labelled.vectors += encoder.to_store(texts)
                self._stay(keep_alive)
        # The fold would refuse these, but erased text must not even come back to the journal.
        if time.monotonic() - self._looked_for_erasures > _ERASURE_SECONDS:
            self._looked_for_erasures = time.monotonic()
            self.catch_up(journal.end(), {}, keep_alive)
        cursor = self._replica.cursor
        if cursor.tombstones or cursor.checkpoint or self._replica.lineage.erasures:
            if refused := int(cursor.tombstones.covers(labelled.ids).sum()):
                log.info("Refused %d labels for erased ids", refused)
            labelled = cursor.would_admit(labelled)
        return dict(journal.append_examples(labelled)) if labelled else {}

    def catch_up(
        self, end: int, appended: Mapping[int, Labelled], keep_alive: Callable[[], None]
    ) -> None:
        """Fold up to `end` and through `appended`, which need not be read back."""
        cursor, group = self._replica.cursor, self._journal.cluster.group
        end = max(end, max(appended, default=-1) + 1)
        kept_alive = time.monotonic()
        for batch in batches(self._entries(cursor.position, end, appended)):
            self._fold(batch)
            self._on_progress(end - cursor.position)
            if time.monotonic() - kept_alive > _KEEP_ALIVE_SECONDS:
                keep_alive()
                kept_alive = time.monotonic()
        # The markers of somebody's stray transaction may remain.
        cursor.position = max(cursor.position, end)
        if encoder := self._replica.model.encoder:
            encoder.require_for(None)  # Loading it takes too long for a transaction.
        if cursor.group is None:
            self._fold_through(Claim(group))
        elif cursor.group != group:
            raise TallybirdError(
                f"the journal {self._journal.name} belongs to the group {cursor.group}, and two "
                f"groups would merge their labels. Give {group} a --journal of its own or, if it "
                "replaces the other, run `tallybird claim-journal`"
            )

    def classify(
        self, tweets: Rows, keep_alive: Callable[[], None]
    ) -> Generator[tuple[Rows, Predictions]]:
        """In pieces, so that each is sent while later ones are classified.

        Other threads read the model until this is exhausted or closed. With an encoder all is done
        before this returns, or it would outlast the transaction.
        """
        if (model := self._replica.model).encoder:
            classified = []
            for piece in tweets.pieces(_ENCODER_PIECE_TWEETS):
                classified.append((piece, model.predict(piece.texts)))
                self._stay(keep_alive)
            return (each for each in classified)
        pieces = tweets.pieces(_PIECE_TWEETS)
        return predict_ahead(model, pieces, ahead=len(pieces))

    def close(self) -> None:
        self._tail.close()

    def _stay(self, keep_alive: Callable[[], None]) -> None:
        """In the group and healthy, between two pieces of an encoder's work."""
        keep_alive()
        self._on_progress(0)

    def _fold_through(self, record: Record) -> None:
        self.catch_up(self._journal.append(record) + 1, {}, keep_alive=lambda: None)

    def _fold(self, batch: list[Entry]) -> None:
        replica = self._replica
        model, erasures = replica.model, replica.lineage.erasures
        replica.fold(self._journal, batch)
        if replica.model is not model:
            cause = "an erasure" if replica.lineage.erasures > erasures else "a restore"
            log.info("Version %d came from %s", replica.model.version, cause)

    def _entries(self, start: int, end: int, appended: Mapping[int, Labelled]) -> Iterator[Entry]:
        for offset, record in appended.items():
            yield from self._tail.read(start, offset)
            yield offset, record
            start = offset + 1
        yield from self._tail.read(start, end)
