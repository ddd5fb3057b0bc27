"""A model's running totals, as `inspect` and the metrics report them."""

from dataclasses import dataclass
from typing import Any, Self

from model_store.model import Model


@dataclass(frozen=True)
class Counters:
    version: int
    features_seen: int
    vocabulary: int
    pruned_features: int
    corrections: int
    repeats: int
    rejections: int

    @classmethod
    def of(cls, model: Model, **others: Any) -> Self:
        """`others` are the fields that a subclass adds."""
        names = Counters.__annotations__.keys() - {"vocabulary"}
        counters = {name: getattr(model, name) for name in names}
        return cls(vocabulary=model.vocabulary_size, **counters, **others)
