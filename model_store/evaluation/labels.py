"""Number the classes of an evaluation: the model's own first, then any it never learned."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from model_store.errors import TallybirdError
from model_store.limits import MAX_CLASSES
from model_store.model import Model
from model_store.settings import label_key


class ClassNumbers:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.names = list(model.classes)
        self._numbers = {label_key(name): number for number, name in enumerate(self.names)}

    @property
    def unlearned(self) -> list[str]:
        """The classes met so far that the model can never predict."""
        return self.names[len(self._model.classes) :]

    def of(self, labels: Sequence[str]) -> NDArray[np.intp]:
        numbers = {label: self._number(label) for label in dict.fromkeys(labels)}
        return np.fromiter(map(numbers.__getitem__, labels), np.intp, len(labels))

    def _number(self, label: str) -> int:
        name = self._model.class_of(label)
        number = self._numbers.setdefault(label_key(name), len(self.names))
        if number == len(self.names):
            self.names.append(name)
        if len(self.unlearned) > MAX_CLASSES:
            raise TallybirdError(
                f"More than {MAX_CLASSES} of these labels are unknown to the model, such as "
                f"{name!r}; name the right column with --label-field."
            )
        return number
