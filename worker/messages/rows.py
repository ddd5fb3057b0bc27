"""Decoded messages, held as columns so that a batch costs no Python call per message."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, repeat
from operator import itemgetter, not_
from typing import Any, Self


def as_dicts(names: Sequence[str], columns: Iterable[Iterable[Any]]) -> list[dict[str, Any]]:
    """One dict for each row of the columns."""
    return list(map(dict, map(zip, repeat(names), zip(*columns, strict=True))))


def as_sparse_dicts(
    names: Sequence[str], columns: Sequence[Sequence[str | None]]
) -> list[dict[str, str]]:
    """The same, without the values that are missing."""
    dicts = as_dicts(names, columns)
    if all(map(all, columns)):
        return dicts
    return [{name: value for name, value in row.items() if value} for row in dicts]


@dataclass(slots=True)
class Rows:
    """Parallel columns. A label is never the empty string."""

    positions: Sequence[int]
    """Each row's index in the decoded batch, or its number in a file, counted from 1."""
    ids: list[str | None]
    texts: list[str]
    labels: list[str | None]
    groups: list[str | None] | None = None
    """The values of `group_field`."""
    kept: list[dict[str, Any]] | None = None
    group_field: str | None = None
    file: str = ""
    """The base name of the file that the rows came from, if any."""
    reviews: list[str | None] | None = None
    """Why a person was asked for the label, where the message says."""
    remembered: list[dict[str, str]] | None = None
    """The fields to `--remember`, as text; those that a row lacks are left out."""

    def __len__(self) -> int:
        return len(self.texts)

    def pieces(self, size: int) -> list[Self]:
        spans = [slice(start, start + size) for start in range(0, len(self), size)]
        return [self._with_columns(itemgetter(span)) for span in spans]

    def select(self, mask: Sequence[object]) -> Self:
        """The rows whose entry in `mask` is true."""
        return self._with_columns(lambda column: list(compress(column, mask)))

    def without(self, indexes: Collection[int]) -> Self:
        if not indexes:
            return self
        mask = [True] * len(self)
        for index in indexes:
            mask[index] = False
        return self.select(mask)

    def split(self) -> tuple[Self, Self]:
        """The labelled rows and the unlabelled ones."""
        if not any(self.labels):
            return self.select(()), self
        if all(self.labels):
            return self, self.select(())
        return self.select(self.labels), self.select(list(map(not_, self.labels)))

    def places(self) -> list[str]:
        """FILENAME:ROW for each row of a file."""
        file = self.file
        return [f"{file}:{row}" for row in self.positions]

    def _with_columns(self, change: Callable[[Any], Any]) -> Self:
        return replace(
            self,
            positions=change(self.positions),
            ids=change(self.ids),
            texts=change(self.texts),
            labels=change(self.labels),
            groups=self.groups and change(self.groups),
            kept=self.kept and change(self.kept),
            reviews=self.reviews and change(self.reviews),
            remembered=self.remembered and change(self.remembered),
        )
