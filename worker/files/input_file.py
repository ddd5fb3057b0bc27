"""A file or standard input as blocks of text, whatever its compression and encoding."""

import bz2
import gzip
import io
import logging
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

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
    # Reddit's public dumps need the largest window.
    rb"\x28\xb5\x2f\xfd": partial(
        zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
ZIP_MAGIC = b"PK\x03\x04"
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype", "xl/workbook.xml"}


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
        self.suffixes = _suffixes(path)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer
            if not self.is_stdin:
                raw = stack.enter_context(self._path.open("rb"))
            self._raw = self._stream = raw
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    @property
    def is_live(self) -> bool:
        """Whether asking for more may mean waiting for it."""
        return self._stream is self._raw and not self._raw.seekable()

    def blocks(self) -> Iterator[bytes]:
        """The content, unpacked."""
        show_progress = self._stack.enter_context(self._progress())
        try:
            self._unpack()
            # Taking what a pipe has, not a full block, lets a live stream through.
            read = self._stream.read1 if self.is_live else self._stream.read
            while block := read(BLOCK_BYTES):
                show_progress()
                # A character that a block ends in is completed, so that it can be recognised.
                yield block if block[-1:].isascii() else block + read(3)
        except DAMAGE as error:
            raise FileError(f"it is damaged or cut off ({error}); fetch it again") from None

    def whole(self, first: bytes, rest: Iterable[bytes]) -> IO[bytes]:
        """For a format that is not read from front to back, given the blocks."""
        stream: IO[bytes] = self._stream
        is_on_disk = stream is self._raw and stream.seekable()
        return stream if is_on_disk else io.BytesIO(b"".join([first, *rest]))

    def _unpack(self) -> None:
        if self._stream.peek(4).startswith(ZIP_MAGIC):
            self._open_only_member()
        for magic, decompress in _DECOMPRESSORS.items():
            if re.match(magic, self._stream.peek(10)):
                self._stream = self._stack.enter_context(decompress(self._stream))

    def _open_only_member(self) -> None:
        if not self._stream.seekable():
            self._stream = io.BufferedReader(io.BytesIO(self._stream.read()))
        try:
            archive = zipfile.ZipFile(self._stream)
            # macOS adds hidden files of its own.
            names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.|$)", name)]
            if _WORKBOOK_PARTS.intersection(names):
                self._stream.seek(0)
            elif len(names) == 1:
                self._stream = self._stack.enter_context(archive.open(names[0]))
                self.suffixes = _suffixes(Path(names[0]))
            else:
                raise FileError(f"it holds {len(names)} files; unpack it, and name those to read")
        except (RuntimeError, ValueError) as error:  # A password, or a rare kind of compression.
            raise FileError(f"it cannot be unpacked here ({error}); unpack it first") from None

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


def _suffixes(path: Path) -> set[str]:
    return {suffix.lower() for suffix in path.suffixes[-2:]}


def encoding_of(sample: bytes) -> str:
    found = chardet.detect(
        sample, max_bytes=len(sample), prefer_superset=False, exclude_encodings=["utf-7", "hz"]
    )
    return (found["encoding"] or "ascii").replace("ascii", "utf-8")


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this does not split at form feeds and Unicode separators."""
    return io.StringIO(text, newline="").readlines()


def whole_lines(texts: Iterable[str]) -> Iterator[str]:
    """The text in blocks that end where a line does."""
    unended = ""
    for text in texts:
        text = unended + text
        end = text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
        if end:
            yield text[:end]
        if len(unended := text[end:]) > MAX_MESSAGE_BYTES:
            raise FileError(
                f"a line has over {MAX_MESSAGE_BYTES:,} characters; save it with one row a line"
            )
    if unended:
        yield unended
