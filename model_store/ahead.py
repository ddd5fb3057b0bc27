"""Predict on other cores while this one reads the next batch and uses the last."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

from model_store.model import Model
from model_store.predictions import Predictions

# The kernels release the GIL. Reading does not, and cannot keep more threads than this busy.
THREADS = 2
BATCHES_AHEAD = THREADS + 1


class HasTexts(Protocol):
    @property
    def texts(self) -> Sequence[str]: ...


Batch = TypeVar("Batch", bound=HasTexts)


def predict_ahead(
    model: Model, batches: Iterable[Batch], ahead: int = BATCHES_AHEAD
) -> Generator[tuple[Batch, Predictions], None, None]:
    """Each batch with its predictions, in order, once `ahead` later batches have been read."""
    pending: deque[tuple[Batch, Future[Predictions]]] = deque()
    with ThreadPoolExecutor(THREADS) as pool:
        for batch in batches:
            pending.append((batch, pool.submit(model.predict, batch.texts)))
            if len(pending) > ahead:
                oldest, predictions = pending.popleft()
                yield oldest, predictions.result()
        for batch, predictions in pending:
            yield batch, predictions.result()
