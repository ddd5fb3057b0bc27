"""Steps 2 to 4: a running worker's hold on the journal and on the model that follows it."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping

from model_store.data import Predictions
from model_store.parallel import predict_ahead
from worker.journal.records import Entry, Labelled, batches
from worker.journal.replica import Replica
from worker.journal.topic import Journal
from worker.messages.rows import Rows

_KEEP_ALIVE_SECONDS = 1.0
_PIECE_TWEETS = 1000


class Follower:
    """`on_progress` is told the lag after each batch, and may raise to end a long catch-up."""

    def __init__(
        self, journal: Journal, replica: Replica, on_progress: Callable[[int], None]
    ) -> None:
        self._journal = journal
        self._replica = replica
        self._on_progress = on_progress
        self._tail = journal.tail(replica.cursor.position)

    def append(self, labelled: Labelled) -> dict[int, Labelled]:
        """The records written, by offset."""
        return dict(self._journal.append_examples(labelled))

    def catch_up(
        self, end: int, appended: Mapping[int, Labelled], keep_alive: Callable[[], None]
    ) -> None:
        """Fold up to `end` and through `appended`, which need not be read back."""
        cursor = self._replica.cursor
        end = max(end, max(appended, default=-1) + 1)
        kept_alive = time.monotonic()
        for batch in batches(self._entries(cursor.position, end, appended)):
            self._replica.fold(self._journal, batch)
            self._on_progress(end - cursor.position)
            if time.monotonic() - kept_alive > _KEEP_ALIVE_SECONDS:
                keep_alive()
                kept_alive = time.monotonic()
        # The markers of somebody's stray transaction may remain.
        cursor.position = max(cursor.position, end)

    def classify(self, tweets: Rows) -> Generator[tuple[Rows, Predictions], None, None]:
        """In pieces, so that each is sent while later ones are classified.

        Other threads read the model until this is exhausted or closed.
        """
        pieces = tweets.pieces(_PIECE_TWEETS)
        return predict_ahead(self._replica.model, pieces, ahead=len(pieces))

    def close(self) -> None:
        self._tail.close()

    def _entries(self, start: int, end: int, appended: Mapping[int, Labelled]) -> Iterator[Entry]:
        for offset, record in appended.items():
            yield from self._tail.read(start, offset)
            yield offset, record
            start = offset + 1
        yield from self._tail.read(start, end)
