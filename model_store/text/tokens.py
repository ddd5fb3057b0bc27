"""What both tokenisers produce."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Flags, Integers, Keys, Letters
from model_store.kernels.compiler import allocating_step, brief_kernel, step
from model_store.text.characters import GAP, Texts, code_of, codes, is_among
from model_store.text.hashing import hash_of

NEGATION_MARK = "NOT_"
LONGEST_SPELLING_BYTES = 64
# Spare letters at both ends of a buffer, so that kernels may look around without checking.
MARGIN = 4

_MARK = codes(NEGATION_MARK)
_CLAUSE_ENDS = codes(".,;:!?")
_LINE_FEED = ord("\n")
_NOT, _NO, _NEVER = map(hash_of, ("not", "no", "never"))


class Tokens(NamedTuple):
    """Token t is letters[starts[t]:ends[t]]. Text i has the tokens firsts[i]:firsts[i + 1]."""

    letters: Letters
    starts: Integers
    ends: Integers
    hashes: Keys
    negated: Flags
    firsts: Integers


@allocating_step
def room_for_tokens(texts: Texts) -> Tokens:
    most = len(texts.letters)
    letters = np.empty(most + 2 * MARGIN, np.uint32)
    letters[:MARGIN] = GAP
    starts, ends = np.empty(most, np.int64), np.empty(most, np.int64)
    hashes, negated = np.empty(most, np.uint64), np.empty(most, np.bool_)
    return Tokens(letters, starts, ends, hashes, negated, np.zeros(len(texts.starts), np.int64))


@step
def is_negator(word: np.uint64) -> bool:
    return (word == _NOT) | (word == _NO) | (word == _NEVER)  # type: ignore[no-any-return]


@step
def ends_clause(code: int) -> bool:
    return is_among(code, _CLAUSE_ENDS)


def spell(tokens: Tokens, chosen: Integers) -> str:
    """The chosen tokens, each followed by a line feed. Very long ones are cut short."""
    return _spell(tokens, chosen).tobytes().decode("utf-32-le")


def words_of(tokens: Tokens) -> list[str]:
    return spell(tokens, np.arange(tokens.firsts[-1])).split("\n")[:-1]


@brief_kernel
def _spell(tokens: Tokens, chosen: Integers) -> Letters:
    spelling = np.empty(len(chosen) * (len(_MARK) + LONGEST_SPELLING_BYTES + 1), np.uint32)
    length = 0
    for token in chosen:
        if tokens.negated[token]:
            for code in _MARK:
                spelling[length] = code
                length += 1
        size = 0
        for at in range(tokens.starts[token], tokens.ends[token]):
            code = code_of(tokens.letters[at])
            size += 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
            if size > LONGEST_SPELLING_BYTES:
                break
            spelling[length] = code
            length += 1
        spelling[length] = _LINE_FEED
        length += 1
    return spelling[:length]
