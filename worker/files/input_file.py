"""A file or standard input as blocks of text, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import chardet

from model_store.errors import TallybirdError
from worker.messages.any_shape import MAX_MESSAGE_BYTES
from worker.messages.decoder import Decoded

logger = logging.getLogger(__name__)

# The model takes a block as one chunk, so reading the next falls in step with learning this one.
BLOCK_BYTES = 200_000
LONG_FILE_BYTES = 20 * 2**20

_DECOMPRESSORS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


class FileError(TallybirdError):
    """A problem with a whole file. The reader adds the file's name."""


class DecodedBlock(NamedTuple):
    """Consecutive rows of a file, blank ones left out."""

    decoded: Decoded
    lines: Callable[[], list[int]]
    """Works out the line on which each row starts. The positions in `decoded` index its result."""


class InputFile:
    """An open file. Use it as a context manager."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stack = ExitStack()
        self.is_stdin = str(path) == "-"
        self.name = "stdin" if self.is_stdin else path.name.encode(errors="replace").decode()
        self.suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer
            if not self.is_stdin:
                raw = stack.enter_context(self._path.open("rb"))
            # Taking what a pipe has, not a full block, lets a live stream through.
            self._read = raw.read if raw.seekable() else raw.read1
            for magic, decompress in _DECOMPRESSORS.items():
                if re.match(magic, raw.peek(10)):
                    self._read = stack.enter_context(decompress(raw)).read
            self._raw = raw
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def blocks(self) -> Iterator[bytes]:
        show_progress = self._stack.enter_context(self._progress())
        try:
            while block := self._read(BLOCK_BYTES):
                show_progress()
                yield block
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise FileError(f"it is damaged or cut off ({error}); fetch it again") from None

    @contextmanager
    def _progress(self) -> Iterator[Any]:
        size = 0 if self.is_stdin else self._path.stat().st_size
        if size < LONG_FILE_BYTES or not sys.stderr.isatty():
            yield lambda: None
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

        columns = ("Reading", BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
        console = Console(stderr=True)
        with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
            task = progress.add_task("", total=size)
            yield lambda: progress.update(task, completed=self._raw.tell())


def decode(name: str, first: bytes, rest: Iterable[bytes]) -> Iterator[str]:
    """The blocks as text, in the encoding of the first. None is empty."""
    guess = chardet.detect(first, prefer_superset=False, exclude_encodings=["utf-7", "hz"])
    encoding = (guess["encoding"] or "ascii").replace("ascii", "utf-8")
    if not encoding.lower().startswith("utf"):
        logger.info("%s: read as %s; if that is wrong, save it as UTF-8", name, encoding)
    unreadable = 0
    for text in codecs.iterdecode(chain([first], rest), encoding, errors="replace"):
        if "\ufffd" in text:
            unreadable += text.count("\ufffd")
        yield text
    if unreadable:
        logger.info("%s: unreadable characters, kept as U+FFFD: %d", name, unreadable)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this does not split at form feeds and Unicode separators."""
    return io.StringIO(text, newline="").readlines()


def whole_lines(texts: Iterable[str]) -> Iterator[str]:
    """The text in blocks that end where a line does."""
    partial = ""
    for text in texts:
        text = partial + text
        end = text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
        if end:
            yield text[:end]
        if len(partial := text[end:]) > MAX_MESSAGE_BYTES:
            raise FileError(
                f"a line has over {MAX_MESSAGE_BYTES:,} characters; save it with one row a line"
            )
    if partial:
        yield partial
