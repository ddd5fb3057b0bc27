"""What `send` publishes of files. A message cannot be taken back, so it looks first."""

import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from model_store.errors import TallybirdError
from model_store.limits import MAX_CLASSES
from worker.messages.rows import Rows

_BATCHES_TRIED = 2
_FEW_LABELS = 10


def tried_first(
    paths: Sequence[Path], read: Callable[[Sequence[Path]], Iterator[Rows]]
) -> Iterator[Rows]:
    """`read(paths)`, once the start of every file has been read with no error.

    A pipe cannot be read twice, so its start is judged when its turn comes.
    """
    package_log = logging.getLogger(__package__)
    package_log.setLevel(logging.ERROR)
    try:
        for path in paths:
            if _can_be_read_twice(path):
                list(islice(_with_plausible_labels(read([path])), _BATCHES_TRIED))
    finally:
        package_log.setLevel(logging.NOTSET)
    return (rows for path in paths for rows in _with_plausible_labels(read([path])))


def _can_be_read_twice(path: Path) -> bool:
    """On macOS, /dev/stdin does not start again when it is reopened, even if it is a file."""
    is_stream = str(path) in ("-", "/dev/stdin") or path.is_relative_to("/dev/fd")
    return not (is_stream or path.is_fifo() or path.is_char_device())


def _with_plausible_labels(batches: Iterator[Rows]) -> Iterator[Rows]:
    for rows in islice(batches, 1):
        labels = dict.fromkeys(filter(None, rows.labels))
        if len(labels) > min(MAX_CLASSES, max(_FEW_LABELS, len(set(rows.texts)))):
            raise TallybirdError(
                f"{rows.file}: its first {len(rows):,} rows have {len(labels):,} different labels, "
                f"such as {next(iter(labels))[:40]!r}; name the right column with --label-field"
            )
        yield rows
    yield from batches


def message_keys(rows: Rows) -> Sequence[str | None]:
    """The ids. FILENAME:ROW gets its text's checksum too, as two files may share a name.

    A compacted topic keeps one message for each key.
    """
    return [
        f"{place}:{zlib.crc32(text.encode()):08x}" if given == place else given
        for given, place, text in zip(rows.ids, rows.places(), rows.texts, strict=True)
    ]
