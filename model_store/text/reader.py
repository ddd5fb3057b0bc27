"""The way from texts to features that a model's settings choose."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from model_store.counting.index import build_index, find_all
from model_store.kernels.arrays import Integers, Keys, Singles
from model_store.kernels.compiler import kernel
from model_store.settings import Settings
from model_store.text import classic, tweet
from model_store.text.features import all_families, words_only
from model_store.text.repeats import without_repeats
from model_store.text.tokens import Tokens

# Large enough to spread the cost of each call, small enough to stay in the processor's cache.
_CHUNK_TEXTS = 4000
_CHUNK_CHARACTERS = 250_000


class Reading(NamedTuple):
    """Text i has keys[bounds[i, 0]:bounds[i, -1]] and valences[firsts[i]:firsts[i + 1]]."""

    keys: Keys
    bounds: Integers
    valences: Singles
    """Each token's weight in the lexicon, with the other sign if it is negated."""
    firsts: Integers


class Reader:
    def __init__(self, settings: Settings, lexicon: Mapping[str, float]) -> None:
        self._settings = settings
        self._tokenise = classic.tokenise if settings.tokeniser == "classic" else tweet.tokenise
        weights = self._weights_by_key(lexicon)
        self._lexicon_index = build_index(np.array([0, *weights], np.uint64), 2 * len(weights))
        self._lexicon_weights = np.array([0, *weights.values()], np.float32)

    def tokenise(self, texts: Sequence[str]) -> Tokens:
        return self._tokenise(texts, self._settings.negation)

    def read(self, tokens: Tokens) -> Reading:
        votes, binary = self._settings.scoring == "votes", self._settings.binary
        return _read(tokens, self._lexicon_index, self._lexicon_weights, votes, binary)

    def _weights_by_key(self, lexicon: Mapping[str, float]) -> dict[int, float]:
        """The entries that are one whole token, scaled so that the strongest weighs 1."""
        tokens = self._tokenise(list(lexicon), False)
        weights = np.array(list(lexicon.values()))
        entries = np.flatnonzero(np.diff(tokens.firsts) == 1)
        token = tokens.firsts[entries]
        lengths = np.array(list(map(len, lexicon)))[entries]
        whole = tokens.ends[token] - tokens.starts[token] == lengths
        scaled = weights[entries[whole]] / (np.abs(weights).max(initial=0) or 1)
        return dict(zip(tokens.hashes[token[whole]].tolist(), scaled.tolist(), strict=True))


def chunks(texts: Sequence[str]) -> Iterator[slice]:
    """Spans of `texts` that bound the memory needed to read them."""
    sizes, start = [0, *accumulate(map(len, texts))], 0
    while start < len(texts):
        stop = bisect(sizes, sizes[start] + _CHUNK_CHARACTERS) - 1
        stop = min(max(stop, start + 1), start + _CHUNK_TEXTS)
        yield slice(start, stop)
        start = stop


@kernel
def _read(tokens: Tokens, index: Keys, weights: Singles, votes: bool, binary: bool) -> Reading:
    valences = np.zeros(tokens.firsts[-1], np.float32)
    if len(weights) > 1:
        entries = find_all(index, tokens.hashes[: len(valences)])
        for token in range(len(valences)):
            valences[token] = weights[entries[token]] * (1 - 2 * tokens.negated[token])
    features = all_families(tokens) if votes else words_only(tokens, valences)
    if binary:
        features = without_repeats(features)
    return Reading(features.keys, features.bounds, valences, tokens.firsts)
