"""Texts to vectors of small integers."""

import html
import logging
import math
import os
import re
import time
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from model_store.encoder import weights

# The root mean square of a vector's entries. It leaves room for eight times as much in a byte.
USUAL_ENTRY = 16
# More than the few hundred tokens that an encoder reads.
_MOST_CHARACTERS = 2500
_REMEMBERED_TEXTS = 20_000
_MOST_THREADS, _TEXTS_AT_ONCE = 8, 256
_SECONDS_BETWEEN_REPORTS = 5.0
# Links and user names are long and mean nothing to an encoder. Half a surrogate pair stops it.
_NOISE = re.compile(r"https?://\S+|^RT @\w+:?|(?<!\w)@\w+|[\ud800-\udfff]")

log = logging.getLogger(__name__)


class SentenceEncoder:
    """Safe to use from several threads. A text's vector depends on that text alone."""

    def __init__(self, folder: Path, fingerprint: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.fingerprint = fingerprint
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Threads do more with a text each.
        self._session = onnxruntime.InferenceSession(
            folder / "model.onnx", options, providers=["CPUExecutionProvider"]
        )
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._vector_of = lru_cache(_REMEMBERED_TEXTS)(self._run)
        self._encoded, self._seconds, self._next_report = 0, 0.0, _SECONDS_BETWEEN_REPORTS
        self.dimensions = len(self._run("a text"))

    def encode(self, texts: Sequence[str]) -> list[bytes]:
        """A signed byte for each dimension. Repeats and retweets are encoded once."""
        cleaned = list(map(clean, texts))
        distinct = list(dict.fromkeys(cleaned))
        vectors: list[bytes] = []
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
            for start in range(0, len(distinct), _TEXTS_AT_ONCE):
                started = time.monotonic()
                vectors += pool.map(self._vector_of, distinct[start : start + _TEXTS_AT_ONCE])
                self._report(len(vectors) - start, time.monotonic() - started)
        return list(map(dict(zip(distinct, vectors, strict=True)).__getitem__, cleaned))

    def _run(self, text: str) -> bytes:
        tokens = np.array([self._tokenizer.encode(text).ids], np.int64)
        vector = self._session.run(None, {"tokens": tokens})[0].astype(np.float64)
        scale = USUAL_ENTRY / max(math.sqrt(np.mean(vector * vector)), 1e-12)
        return bytes(np.clip(np.rint(vector * scale), -127, 127).astype(np.int8).tobytes())

    def _report(self, texts: int, seconds: float) -> None:
        """Ever more rarely, as a worker never finishes."""
        self._encoded, self._seconds = self._encoded + texts, self._seconds + seconds
        if self._seconds > self._next_report:
            self._next_report = 1.2 * self._seconds + _SECONDS_BETWEEN_REPORTS
            log.info("Encoded %s texts in %.0f s", f"{self._encoded:,}", self._seconds)


def clean(text: str) -> str:
    plain = html.unescape(unicodedata.normalize("NFC", text)[:_MOST_CHARACTERS])
    return " ".join(_NOISE.sub(" ", plain).split())


def load(name: str, expected: str | None = None) -> SentenceEncoder:
    """Raises EncoderError, also if the files' fingerprint is not the `expected` one."""
    folder = weights.locate(name)
    found = weights.fingerprint(folder)
    if expected not in (None, found):
        raise weights.EncoderError(
            f"The encoder {name} has other weights than this model learned with; put those back, "
            "or learn again with `tallybird rebuild --promote` or in a new --store."
        )
    return _running(weights.exported(name, folder, found), found)


_running = cache(SentenceEncoder)
