"""The way from texts to features that a model's settings choose."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from model_store.kernels.arrays import Integers, Keys, Singles
from model_store.kernels.compiler import kernel
from model_store.settings import Settings
from model_store.text import classic, spelling, tweet
from model_store.text.features import all_families, words_only
from model_store.text.repeats import without_repeats
from model_store.text.tokens import Tokens
from model_store.text.valences import Entries, entries_of, valences_of

# Large enough to spread the cost of each call, small enough to stay in the processor's cache.
_CHUNK_TEXTS = 4000
_CHUNK_CHARACTERS = 250_000


class Features(NamedTuple):
    """Text i has keys[bounds[i, 0]:bounds[i, -1]] and valences[firsts[i]:firsts[i + 1]]."""

    keys: Keys
    bounds: Integers
    valences: Singles
    """Each token's weight in the lexicon, with the other sign if it is negated."""
    firsts: Integers


class Vectoriser:
    def __init__(self, settings: Settings, lexicon: Mapping[str, float]) -> None:
        self._settings = settings
        self._tokenise = classic.tokenise if settings.tokeniser == "classic" else tweet.tokenise
        self._entries, self.unusable_entries = entries_of(lexicon, self._tokenise)

    def compose(self, texts: Sequence[str]) -> Sequence[str]:
        """The form in which texts that differ only in how accents are encoded are equal."""
        return texts if self._settings.tokeniser == "classic" else spelling.compose(texts)

    def tokenise(self, texts: Sequence[str]) -> Tokens:
        return self._tokenise(texts, self._settings.negation)

    def read(self, tokens: Tokens) -> Features:
        votes, binary = self._settings.scoring == "votes", self._settings.binary
        return _read(tokens, self._entries, votes, binary)


def chunks(texts: Sequence[str]) -> Iterator[slice]:
    """Spans of `texts` that bound the memory needed to read them."""
    sizes, start = [0, *accumulate(map(len, texts))], 0
    while start < len(texts):
        stop = bisect(sizes, sizes[start] + _CHUNK_CHARACTERS) - 1
        stop = min(max(stop, start + 1), start + _CHUNK_TEXTS)
        yield slice(start, stop)
        start = stop


@kernel
def _read(tokens: Tokens, entries: Entries, votes: bool, binary: bool) -> Features:
    valences = valences_of(tokens, entries)
    features = all_families(tokens) if votes else words_only(tokens, valences)
    if binary:
        features = without_repeats(features)
    return Features(features.keys, features.bounds, valences, tokens.firsts)
