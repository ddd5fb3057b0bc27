"""Work on other cores while this one makes the next item and uses the last result."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from model_store.data import Predictions


def map_ahead[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int
) -> Generator[tuple[Item, Result]]:
    """Each item with its result, in order, once `ahead` later items have been made.

    It pays only for work that releases the GIL, as the kernels do. With no `threads` it is done
    here: an encoder has its own, and an interrupt would wait minutes for the work ahead.
    """
    if not threads:
        yield from ((item, work(item)) for item in items)
        return
    pending: deque[tuple[Item, Future[Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) > ahead:
                oldest, result = pending.popleft()
                yield oldest, result.result()
        for item, result in pending:
            yield item, result.result()


# Reading holds the GIL, and cannot keep more threads than this busy.
THREADS = 2
BATCHES_AHEAD = THREADS + 1


class Predictor(Protocol):
    def predict(self, texts: Sequence[str]) -> Predictions: ...


class HasTexts(Protocol):
    @property
    def texts(self) -> Sequence[str]: ...


def predict_ahead[Batch: HasTexts](
    model: Predictor, batches: Iterable[Batch], ahead: int = BATCHES_AHEAD
) -> Generator[tuple[Batch, Predictions]]:
    """Each batch with its predictions, in order, once `ahead` later batches have been read."""
    threads = 0 if getattr(model, "encoder", None) else THREADS
    return map_ahead(lambda batch: model.predict(batch.texts), batches, threads, ahead)
