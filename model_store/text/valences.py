"""Each token's weight in a lexicon."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Keys, Singles
from model_store.kernels.compiler import allocating_step, step
from model_store.kernels.hash_index import build_index, find, find_all
from model_store.text.characters import KIND_BITS, UNSPACED, code_of, kind_of, visible_kinds
from model_store.text.hashing import EMPTY, extend, hash_of
from model_store.text.spelling import compose
from model_store.text.tokens import Tokens

# Bounds the work at each letter of a text.
_LONGEST_UNSPACED_ENTRY = 40


class Entries(NamedTuple):
    keys: Keys
    """An index of the entries' hashes."""
    weights: Singles
    """The strongest is 1. The beginning of an unspaced entry is listed too, with a weight of 0."""
    has_unspaced: bool


def entries_of(
    lexicon: Mapping[str, float], tokenise: Callable[[Sequence[str], bool], Tokens]
) -> tuple[Entries, list[str]]:
    """The entries that are one whole token or one word of an unspaced script, and the others."""
    tokens = tokenise(list(lexicon), False)
    firsts, columns = tokens.firsts.tolist(), (tokens.starts, tokens.ends, tokens.hashes)
    starts, ends, hashes = (column[: firsts[-1]].tolist() for column in columns)
    strongest = max(map(abs, lexicon.values()), default=0) or 1
    weights: dict[int, float] = {}
    unusable, has_unspaced = [], False
    entries = zip(compose(list(lexicon)), lexicon.values(), firsts, firsts[1:], strict=False)
    for word, weight, first, stop in entries:
        kinds = visible_kinds(word)
        if stop > first and set(kinds) == {UNSPACED} and len(kinds) <= _LONGEST_UNSPACED_ENTRY:
            folded = "".join(map(chr, tokens.letters[starts[first] : ends[stop - 1]] >> KIND_BITS))
            for length in range(1, len(folded)):
                weights.setdefault(int(hash_of(folded[:length])), 0)
            weights[int(hash_of(folded))], has_unspaced = weight / strongest, True
        elif stop == first + 1 and ends[first] - starts[first] == len(kinds):
            weights[hashes[first]] = weight / strongest
        else:
            unusable.append(word)
    index = build_index(np.array([0, *weights], np.uint64), 2 * len(weights))
    return Entries(index, np.array([0, *weights.values()], np.float32), has_unspaced), unusable


@allocating_step
def valences_of(tokens: Tokens, entries: Entries) -> Singles:
    """A negated token has the other sign."""
    valences = np.zeros(tokens.firsts[-1], np.float32)
    if len(entries.weights) > 1:
        rows = find_all(entries.keys, tokens.hashes[: len(valences)])
        for token in range(len(valences)):
            valences[token] = entries.weights[rows[token]] * (1 - 2 * tokens.negated[token])
    if entries.has_unspaced:
        _weigh_unspaced(tokens, entries, valences)
    return valences


@step
def _weigh_unspaced(tokens: Tokens, entries: Entries, valences: Singles) -> None:
    """Read on from left to right, taking the longest entry each time. Its first token weighs it."""
    at = 0
    for token in range(len(valences)):
        if kind_of(tokens.letters[tokens.starts[token]]) == UNSPACED:
            at, valences[token] = max(at, tokens.starts[token]), 0
            while at < tokens.ends[token]:
                weight, at = _longest_entry(tokens, at, entries)
                valences[token] += weight


@step
def _longest_entry(tokens: Tokens, start: int, entries: Entries) -> tuple[float, int]:
    """Its weight and its end; if there is none, 0 and the next letter."""
    key, at, weight, end = EMPTY, start, 0.0, start + 1
    while kind_of(tokens.letters[at]) == UNSPACED:
        key, at = extend(key, code_of(tokens.letters[at])), at + 1
        row = find(entries.keys, key)
        if row == 0:
            break
        if entries.weights[row] != 0:
            weight, end = entries.weights[row], at
    return weight, end
