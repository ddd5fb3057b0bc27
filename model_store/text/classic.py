"""The tokeniser of a published baseline, quirks included: ASCII letters, split on spaces."""

import re
import string
from collections.abc import Sequence

import numpy as np

from model_store.kernels.compiler import kernel
from model_store.text.characters import KIND_BITS, LETTER, Texts, codes, join
from model_store.text.hashing import EMPTY, extend, hash_of
from model_store.text.tokens import Tokens, ends_clause, is_negator, room_for_tokens

_MENTION = re.compile(r"@\S+ ?")
_LINK = re.compile(r"(?<!\S)\S*?https?:\S*")
_DELETED = str.maketrans("", "", "\r\n" + string.digits)
_SEPARATORS = string.punctuation + " "
_IS_SEPARATOR = np.array([chr(code) in _SEPARATORS for code in range(128)])
_TRAILING = _SEPARATORS + "".join(filter(str.isspace, map(chr, range(128))))
_APOSTROPHE, _N = codes("'n")
_T = hash_of("t")


def tokenise(texts: Sequence[str], negation: bool) -> Tokens:
    return _split(join([_clean(text) for text in texts]), negation)


def _clean(text: str) -> str:
    """All the cleaning but for punctuation, which stays so that it can end a negation."""
    text = _MENTION.sub("", text.encode("ascii", "ignore").decode())
    if "http" in text:
        text = _LINK.sub("", text)
    return text.translate(_DELETED).lower().rstrip(_TRAILING)


@kernel
def _split(texts: Texts, negation: bool) -> Tokens:
    """A text that is empty, or starts with a separator, has the empty word."""
    source = texts.letters
    tokens = room_for_tokens(texts)
    count = 0
    for text in range(len(texts.starts) - 1):
        at, stop = texts.starts[text], texts.starts[text + 1]
        negating = False
        while at < stop:
            start, word = at, EMPTY
            while not _IS_SEPARATOR[source[at]]:
                tokens.letters[at] = source[at] << KIND_BITS | LETTER
                word = extend(word, source[at])
                at += 1
            tokens.starts[count], tokens.ends[count], tokens.hashes[count] = start, at, word
            tokens.negated[count] = negating
            count += 1
            is_nt = word == _T and source[start - 1] == _APOSTROPHE and source[start - 2] == _N
            negating |= negation and (is_negator(word) or is_nt)
            while at < stop and _IS_SEPARATOR[source[at]]:
                negating &= not ends_clause(int(source[at]))
                at += 1
        tokens.firsts[text + 1] = count
    return tokens
