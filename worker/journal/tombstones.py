"""The ids that were erased lately, as hashes, so that a late label cannot bring one back."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from model_store.counting.recent_labels import keys_of
from worker.journal.records import Erased

REMEMBERED = 1_000_000
_HASH = np.dtype("<u8")
_IDS_A_RECORD = 50_000


class Tombstones(Struct, dict=True):
    hashes: bytes = b""
    """Eight bytes for each id, little-endian, oldest first."""

    def __len__(self) -> int:
        return len(self.hashes) // _HASH.itemsize

    def covers(self, ids: Sequence[str | None]) -> NDArray[np.bool_]:
        if not self:
            return np.zeros(len(ids), bool)
        hashes = _hashes_of(ids)
        nearest = self._sorted.take(np.searchsorted(self._sorted, hashes), mode="clip")
        return (hashes > 0) & np.asarray(nearest == hashes, np.bool_)

    def with_hashes(self, hashes: bytes) -> Self:
        return type(self)((self.hashes + hashes)[-REMEMBERED * _HASH.itemsize :])

    def lacking(self, ids: Sequence[str]) -> Self:
        """Tombstones for those of the ids that have none here."""
        return type(self)().with_hashes(_hashes_of(ids)[~self.covers(ids)].astype(_HASH).tobytes())

    def records(self) -> Iterator[Erased]:
        size = _IDS_A_RECORD * _HASH.itemsize
        return (Erased(self.hashes[at : at + size]) for at in range(0, len(self.hashes), size))

    @cached_property
    def _sorted(self) -> NDArray[np.uint64]:
        return np.sort(np.frombuffer(self.hashes, _HASH, len(self)))


def _hashes_of(ids: Sequence[str | None]) -> NDArray[np.uint64]:
    """0 for a missing id."""
    return keys_of(ids, [""] * len(ids))
