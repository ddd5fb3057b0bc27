"""A cache on disk that tells, for an id, where in Kafka its tweets and examples are."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from model_store.counting.recent_labels import keys_of
from model_store.kernels.arrays import Integers
from worker.journal.stores import VERDICT_INDEX
from worker.kafka.base import Partition

# The window is kept to within one of this many slots.
_SLOTS = 50
_GENERATION_ENTRIES = 500_000
_KIND_BITS = 19
_MOST_FOR_AN_ID = 32

# Random keys would scatter each write over the whole file, so entries are grouped in generations
# that fit in SQLite's cache. A generation belongs to one slot of time, and expires with it.
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA auto_vacuum = FULL;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -32000;
    CREATE TABLE IF NOT EXISTS entries (generation INTEGER, key INTEGER, place INTEGER,
        PRIMARY KEY (generation, key, place)) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS contents (one INTEGER PRIMARY KEY, packed BLOB);
"""
# Rows go in and out as one JSON text, since Python would take its lock back for each of them.
_INSERT = "INSERT OR IGNORE INTO entries SELECT ?, key, value FROM json_each(?)"
_SELECT = f"""
    SELECT json_group_array(json((
        SELECT json_group_array(place) FROM (
            SELECT place FROM entries
            WHERE generation IN (SELECT value FROM json_each(?)) AND key = wanted.value
            ORDER BY generation DESC, place DESC LIMIT {_MOST_FOR_AN_ID}))))
    FROM json_each(?) AS wanted
"""

Kind = tuple[str, str | None, str | None]
"""What many entries share: TOPIC/PARTITION, the label served, and the reason for a review."""


class Location(NamedTuple):
    partition: Partition
    offset: int
    served: str | None
    review: str | None


class _Generation(msgspec.Struct):
    number: int
    slot: int
    entries: int = 0


class _Contents(msgspec.Struct):
    identity: str
    positions: list[tuple[Partition, int]] = []
    kinds: list[Kind] = []
    generations: list[_Generation] = []


class Index:
    """Holds hashes of ids, and no text. Raises `sqlite3.Error` or `OSError`, and is then spent.

    Each worker that shares a store locks a file of its own. A file that was filled under another
    `identity` or window is emptied. Anyone may delete the folder at any time.
    """

    def __init__(self, store: Path, identity: str, window_ms: int) -> None:
        self.window_ms, self._slot_ms = window_ms, max(1, window_ms // _SLOTS)
        self._path, self._database = _open_free_file(store / VERDICT_INDEX)
        self._contents = _Contents(f"{identity} {window_ms} {_keys(['a change of hash'])}")
        self._identity, self._inode = identity, _inode(self._path)
        self._pending: list[Integers] = []
        self.unsaved = 0
        try:
            for (packed,) in self._database.execute("SELECT packed FROM contents").fetchall():
                stored = msgspec.msgpack.decode(packed, type=_Contents)
                if stored.identity == self._contents.identity:
                    self._contents = stored
                else:
                    self._database.execute("DELETE FROM entries")
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            self.discard()
            raise sqlite3.DatabaseError(f"{self._path} was damaged: {error}") from error
        self.positions = dict(self._contents.positions)
        """How far each partition has been added. Saved with the entries."""
        self._kinds: dict[Kind, int] = defaultdict(lambda: len(self._kinds))
        self._kinds.update(zip(self._contents.kinds, count()))

    def is_still(self, identity: str) -> bool:
        """False once the file was deleted, or the topics are others."""
        return identity == self._identity and _inode(self._path) == self._inode

    def add(
        self,
        ids: Sequence[str],
        kinds: Iterable[Kind],
        offsets: Sequence[int],
        times: Sequence[int],
    ) -> None:
        numbers = np.fromiter(map(self._kinds.__getitem__, kinds), np.int64, len(ids))
        places = np.array(offsets, np.int64) << _KIND_BITS | numbers
        slots = np.array(times, np.int64) // self._slot_ms
        self._pending.append(np.stack([slots, _keys(ids), places]))
        self.unsaved += len(ids)

    def save(self, now_ms: int) -> None:
        """Write what was added, and drop what has left the window."""
        slots, keys, places = np.hstack([np.zeros((3, 0), np.int64), *self._pending])
        self._pending, self.unsaved = [], 0
        contents, oldest = self._contents, (now_ms - self.window_ms) // self._slot_ms
        with self._database as database:
            for slot in np.unique(slots).tolist():
                rows = np.flatnonzero(slots == slot)
                rows = rows[np.argsort(keys[rows])]
                generation = self._generation_for(slot)
                generation.entries += len(rows)
                pairs = map(
                    '"{}":{}'.format, keys[rows].tolist(), places[rows].tolist(), strict=True
                )
                database.execute(_INSERT, (generation.number, f"{{{','.join(pairs)}}}"))
            for expired in [each for each in contents.generations if each.slot < oldest]:
                database.execute("DELETE FROM entries WHERE generation = ?", (expired.number,))
                contents.generations.remove(expired)
            contents.positions, contents.kinds = list(self.positions.items()), list(self._kinds)
            packed = msgspec.msgpack.encode(contents)
            database.execute("REPLACE INTO contents VALUES (1, ?)", (packed,))

    def find(self, ids: Iterable[str]) -> Mapping[str, list[Location]]:
        """Each id's latest saved entries. Another id with the same hash is not told apart."""
        wanted = list(set(ids))
        generations = [generation.number for generation in self._contents.generations]
        arguments = _as_json(generations), _as_json(_keys(wanted).tolist())
        (found,) = self._database.execute(_SELECT, arguments).fetchone()
        return {
            identity: list(map(self._location, places))
            for identity, places in zip(wanted, msgspec.json.decode(found), strict=True)
        }

    def close(self) -> None:
        self._database.close()

    def discard(self) -> None:
        self.close()
        _delete(self._path)

    def _generation_for(self, slot: int) -> _Generation:
        generations = self._contents.generations
        for generation in generations:
            if generation.slot == slot and generation.entries < _GENERATION_ENTRIES:
                return generation
        generations.append(_Generation(generations[-1].number + 1 if generations else 0, slot))
        return generations[-1]

    def _location(self, place: int) -> Location:
        offset, kind = divmod(place, 1 << _KIND_BITS)
        if kind >= len(self._contents.kinds):
            raise sqlite3.DatabaseError(f"{self._path} was damaged")
        source, served, review = self._contents.kinds[kind]
        topic, _, number = source.partition("/")
        return Location(Partition(topic, int(number)), offset, served, review)


def is_damage(error: Exception) -> bool:
    """As against a disk that is full or read-only, where a new file would fare no better."""
    return type(error) is sqlite3.DatabaseError


def _open_free_file(folder: Path) -> tuple[Path, sqlite3.Connection]:
    folder.mkdir(parents=True, exist_ok=True)
    numbers = count()
    while True:
        path = folder / f"{next(numbers)}.sqlite"
        database = sqlite3.connect(path, timeout=0)
        try:
            database.executescript(_SCHEMA)
        except sqlite3.Error as error:
            database.close()
            if is_damage(error):
                _delete(path)
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
        else:
            return path, database


def _inode(path: Path) -> int | None:
    """Another worker may have made a new file of the same name."""
    with suppress(FileNotFoundError):
        return path.stat().st_ino
    return None


def _delete(path: Path) -> None:
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink(missing_ok=True)


def _keys(ids: Sequence[str]) -> Integers:
    return keys_of(ids, [""] * len(ids)).view(np.int64)


def _as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
