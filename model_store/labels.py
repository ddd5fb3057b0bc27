"""Which class a label counts as."""

from collections.abc import Iterable, Sequence

import numpy as np

from model_store.counting.tally import NO_CLASS
from model_store.kernels.arrays import Integers
from model_store.limits import MAX_CLASSES
from model_store.settings import Settings, is_label, label_key


class Classes:
    """The classes in column order, each spelt as it was first seen."""

    def __init__(self, settings: Settings, names: Iterable[str]) -> None:
        self._settings = settings
        self.names = list(names)
        self._columns = {label_key(name): column for column, name in enumerate(self.names)}

    def name_of(self, label: str) -> str:
        name = self._settings.mapped(label)
        column = self._columns.get(label_key(name))
        return name if column is None else self.names[column]

    def columns_for(self, labels: Sequence[str]) -> Integers:
        """Each label's column, which is added if it is new. NO_CLASS rejects the example."""
        columns = {label: self._column_for(label) for label in dict.fromkeys(labels)}
        return np.fromiter(map(columns.__getitem__, labels), np.int64, len(labels))

    def _column_for(self, label: str) -> int:
        name = self._settings.mapped(label)
        key = label_key(name)
        if key not in self._columns:
            if self._settings.classes or len(self.names) == MAX_CLASSES or not is_label(name):
                return NO_CLASS
            self._columns[key] = len(self.names)
            # A new list, because earlier predictions still hold the old one.
            self.names = [*self.names, name]
        return self._columns[key]
