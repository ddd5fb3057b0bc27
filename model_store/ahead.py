"""Predict on other cores while this one reads the next batch and uses the last."""

from collections.abc import Generator, Iterable, Sequence
from typing import Protocol, TypeVar

from model_store.model import Model
from model_store.predictions import Predictions
from model_store.threads import map_ahead

# Reading holds the GIL, and cannot keep more threads than this busy.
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
    return map_ahead(lambda batch: model.predict(batch.texts), batches, THREADS, ahead)
