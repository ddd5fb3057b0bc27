"""A folder of snapshots, which several processes may share."""

import logging
import os
import re
import secrets
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from model_store.errors import TallybirdError
from model_store.snapshots.format import Capture, DamagedSnapshotError, Snapshot, decode, pieces
from model_store.snapshots.thinning import worth_keeping

log = logging.getLogger(__name__)

_TIME = "%Y%m%dT%H%M%S.%fZ"
_NAME = re.compile(r"(\d{8}T\d{6}\.\d{6}Z)-v\d+\.msgpack")
_UNFINISHED = ".unfinished"
_ABANDONED_AFTER_SECONDS = 600


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = Path(folder)

    def paths(self) -> list[Path]:
        """Newest first."""
        found = self.folder.glob("*.msgpack")
        return sorted((path for path in found if _NAME.fullmatch(path.name)), reverse=True)

    def save(self, capture: Capture) -> Path:
        """The file appears whole and on disk, or not at all. Raises OSError."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self._remove_abandoned()
        unfinished = self.folder / f".{secrets.token_hex(8)}{_UNFINISHED}"
        try:
            with unfinished.open("xb") as file:
                file.writelines(pieces(capture))
                file.flush()
                os.fsync(file.fileno())
            name = f"{self._next_time():{_TIME}}-v{capture.state.progress.version}.msgpack"
            path = unfinished.replace(self.folder / name)
        finally:
            unfinished.unlink(missing_ok=True)
        self._sync_folder()
        self._thin()
        return path

    def load(self) -> Snapshot | None:
        """The newest snapshot that can be read. Writes nothing."""
        for path in self.paths():
            try:
                return _read(path)
            except DamagedSnapshotError as error:
                log.warning("%s Trying an older one.", error)
            except FileNotFoundError:
                log.debug("Another process thinned out %s.", path)
        return None

    def _next_time(self) -> datetime:
        """Later than every other snapshot's, even if the clock was set back."""
        after_others = [_time_of(path) + timedelta(microseconds=1) for path in self.paths()[:1]]
        return max([datetime.now(UTC), *after_others])

    def _sync_folder(self) -> None:
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def _thin(self) -> None:
        times = {path: _time_of(path).timestamp() for path in self.paths()}
        kept = worth_keeping(times.values())
        for path, written in times.items():
            if written not in kept:
                path.unlink(missing_ok=True)

    def _remove_abandoned(self) -> None:
        """A process that is killed while writing leaves its file behind."""
        for path in self.folder.glob(f".*{_UNFINISHED}"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()


def load(folder_or_file: Path) -> Snapshot:
    path = Path(folder_or_file)
    if path.is_file():
        return _read(path)
    if snapshot := Store(path).load():
        return snapshot
    raise TallybirdError(
        f"There is no readable snapshot at {path}; make one with `tallybird learn`, "
        "or give another folder or file with --store."
    )


def _read(path: Path) -> Snapshot:
    try:
        return decode(path.read_bytes())
    except DamagedSnapshotError as error:
        raise DamagedSnapshotError(f"The snapshot {path} is damaged: {error}.") from error


def _time_of(path: Path) -> datetime:
    return datetime.strptime(path.name.partition("-")[0], _TIME).replace(tzinfo=UTC)
