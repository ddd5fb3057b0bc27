"""Numbers for names that come from the input, with a cap that no input can raise."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from model_store.limits import MAX_LABEL_CHARACTERS

OTHER = "(other)"
MISSING = "(none)"


class CappedNames(dict[str | None, int]):
    """Numbers the first `capacity` names from 0; all later ones share the number `capacity`.

    >>> names = CappedNames(2)
    >>> names.numbers(["en", None, "th", "en"]).tolist(), names.name(2)
    ([0, 1, 2, 0], '(other)')
    """

    def __init__(self, capacity: int, names: Iterable[str] = ()) -> None:
        self.capacity = capacity
        self.names: list[str] = []
        self.numbers(list(names))

    def numbers(self, names: Sequence[str | None]) -> NDArray[np.intp]:
        return np.fromiter(map(self.__getitem__, names), np.intp, len(names))

    def name(self, number: int) -> str:
        return self.names[number] if number < self.capacity else OTHER

    def __missing__(self, name: str | None) -> int:
        if not name:
            self[name] = self[MISSING]
        elif len(name) > MAX_LABEL_CHARACTERS:
            return self[name[:MAX_LABEL_CHARACTERS]]
        elif len(self.names) < self.capacity and name != OTHER:
            self[name] = len(self.names)
            self.names.append(name)
        else:
            return self.capacity
        return self[name]
