"""What the journal's commands keep in a store beside a worker's snapshots, and what they remove."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.snapshots.format import capture
from model_store.snapshots.store import Store
from worker.journal.lineage import Origin

REBUILT, REPLACED, VERDICT_INDEX = "rebuilt", "replaced", "verdict-index"
_PLACES = ("**/*.msgpack", "**/.*.unfinished")


@contextmanager
def held(folder: Path, journal: str) -> Iterator[None]:
    """Refuse a store that a worker of another journal is using. A lock ends with its process."""
    with ExitStack() as files:
        own = folder / f".journal-{journal}"
        with suppress(OSError):  # A store that cannot be written cannot be spoilt either.
            folder.mkdir(parents=True, exist_ok=True)
            fcntl.flock(files.enter_context(own.open("a+")), fcntl.LOCK_SH)
        if any(_is_locked(path) for path in folder.glob(".journal-*") if path != own):
            raise TallybirdError(
                f"a worker of another group is using the store {folder}, and their snapshots "
                "would replace each other; name another folder with --store"
            )
        yield


def _is_locked(path: Path) -> bool:
    with suppress(OSError), path.open("r+") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def save_rebuilt(model: Model, origin: Origin, folder: Path) -> Path:
    """Beside, never among, the snapshots of a worker or of `learn`."""
    newest = [_origin_of(path) for path in Store(folder).paths()[:1]]
    if not all(isinstance(each, Origin) and each.rebuilt for each in newest):
        folder /= REBUILT
    return Store(folder).save(capture(model, origin.stored()))


def save_replaced(model: Model, origin: Origin, folder: Path) -> Path:
    """Under a name that thinning passes over."""
    path = Store(folder / REPLACED).save(capture(model, origin.stored()))
    return path.replace(path.with_name(f"replaced-{path.name}"))


def purge(folder: Path, now: Origin) -> int:
    """Delete every snapshot that holds something erased since, and say how many there were."""
    if not now.lineage.erasures:
        return 0
    found, own = [path for place in _PLACES for path in folder.glob(place)], Store(folder).paths()

    def is_stale(path: Path) -> bool:
        origin = _origin_of(path)
        if not isinstance(origin, Origin):
            return origin is not None and path in own
        is_ours = origin.cursor.journal == now.cursor.journal
        return is_ours and origin.lineage.erasures < now.lineage.erasures

    stale = list(filter(is_stale, found))
    # The index goes first, as only the snapshots show that it is as old as they are.
    if stale or not own:
        shutil.rmtree(folder / VERDICT_INDEX, ignore_errors=True)
    for path in stale:
        path.unlink(missing_ok=True)
    return len(stale)


def _origin_of(path: Path) -> Origin | TallybirdError | None:
    """The error, for a file too damaged to tell."""
    with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
        try:
            return Origin.peek(file)
        except TallybirdError as error:
            return error
    return None
