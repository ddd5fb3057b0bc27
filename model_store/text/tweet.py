"""The tweet tokeniser: words in any script, hashtags, emoji, emoticons, ! and ?.

Mentions and links are dropped. A script without spaces gives its overlapping pairs of characters.
"""

from collections.abc import Sequence

import numpy as np

from model_store.kernels.arrays import Letters
from model_store.kernels.compiler import kernel, step
from model_store.text.characters import (
    GAP,
    INVISIBLE,
    LETTER,
    SYMBOL,
    UNSPACED,
    Texts,
    alphabet,
    code_of,
    codes,
    is_among,
    join,
    kind_of,
)
from model_store.text.hashing import EMPTY, extend, hash_of
from model_store.text.spelling import compose, unescape
from model_store.text.tokens import MARGIN, Tokens, ends_clause, is_negator, room_for_tokens

_APOSTROPHE, _AT, _COLON, _DOT, _HASH, _SLASH = codes("'@:.#/")
_N, _T, _LESS, _THREE, _DELETE = codes("nt<3\x7f")
_EYES, _NOSES, _MOUTHS = codes(":;="), codes("-'^"), codes(")(][dpo/\\|*")
_WWW = hash_of("www")


def tokenise(texts: Sequence[str], negation: bool) -> Tokens:
    return _tokenise(join(compose(unescape(texts))), alphabet(), negation)


@kernel
def _tokenise(texts: Texts, table: Letters, negation: bool) -> Tokens:
    tokens = room_for_tokens(texts)
    letters, starts, ends, hashes, negated, firsts = tokens
    at, count = MARGIN, 0
    for text in range(len(texts.starts) - 1):
        stop = _fold(texts.letters, texts.starts[text], texts.starts[text + 1], table, letters, at)
        negating = False
        while at < stop:
            start, letter = at, letters[np.uint64(at)]
            if kind_of(letter) == GAP:
                at += 1
                continue
            if kind_of(letter) == LETTER or _starts_hashtag(letters, start):
                end, token = _read_word(letters, start)
                if _starts_link(letters, end, token):
                    at = _after_link(letters, end)
                    continue
                negated[np.uint64(count)] = negating
                if negation:
                    negating |= is_negator(token) | _ends_in_nt(letters, end)
                at = end + (kind_of(letters[np.uint64(end)]) == GAP)
            elif kind_of(letter) == UNSPACED:
                end, token, at = _read_pair(letters, start)
                negated[np.uint64(count)] = negating = False
            else:
                end, token = _read_sign(letters, start)
                if end == start:
                    negating &= not ends_clause(code_of(letter))
                    at = _after_non_token(letters, start)
                    continue
                negated[count] = negating = False
                at = end
            place = np.uint64(count)
            starts[place], ends[place], hashes[place] = start, end, token
            count += 1
        firsts[text + 1] = count
    return tokens


@step
def _fold(
    source: Letters, start: int, stop: int, table: Letters, letters: Letters, end: int
) -> int:
    """Append source[start:stop] to letters[:end], folded. Gives the new end."""
    for at in range(start, stop):
        letter = table[source[np.uint64(at)]]
        letters[np.uint64(end)] = letter
        end += kind_of(letter) != INVISIBLE
    return end


@step
def _starts_hashtag(letters: Letters, at: int) -> bool:
    return (code_of(letters[at]) == _HASH) & (kind_of(letters[at + 1]) == LETTER)


@step
def _read_word(letters: Letters, at: int) -> tuple[int, np.uint64]:
    """The word's end and its hash. An apostrophe counts if a letter follows it."""
    word, letter = EMPTY, letters[np.uint64(at)]
    while True:
        word = extend(word, code_of(letter))
        at += 1
        letter = letters[np.uint64(at)]
        if kind_of(letter) != LETTER and (
            code_of(letter) != _APOSTROPHE or kind_of(letters[np.uint64(at + 1)]) != LETTER
        ):
            break
    return at, word


@step
def _read_pair(letters: Letters, start: int) -> tuple[int, np.uint64, int]:
    """Two unspaced characters, or one that stands alone: the end, the hash and the next start."""
    first, second = letters[np.uint64(start)], letters[np.uint64(start + 1)]
    is_pair = kind_of(second) == UNSPACED
    is_last = kind_of(letters[np.uint64(start + 2)]) != UNSPACED
    token = extend(extend(EMPTY, code_of(first)), code_of(second) * is_pair)
    return start + 1 + is_pair, token, start + 1 + (is_pair & is_last)


@step
def _read_sign(letters: Letters, start: int) -> tuple[int, np.uint64]:
    """The end and hash of a symbol or an emoticon. If there is none, it ends at `start`."""
    end = start + 1 if kind_of(letters[start]) == SYMBOL else _emoticon_end(letters, start)
    token, at = EMPTY, start
    while at < end:
        token = extend(token, code_of(letters[np.uint64(at)]))
        at += 1
    return end, token


@step
def _emoticon_end(letters: Letters, start: int) -> int:
    first, second = code_of(letters[np.uint64(start)]), code_of(letters[np.uint64(start + 1)])
    last = start + 1 + is_among(second, _NOSES)
    is_face = is_among(first, _EYES) & is_among(code_of(letters[np.uint64(last)]), _MOUTHS)
    is_heart = (first == _LESS) & (second == _THREE)
    is_alone = kind_of(letters[np.uint64(last + 1)]) != LETTER
    return last + 1 if (is_face | is_heart) & is_alone else start


@step
def _after_non_token(letters: Letters, at: int) -> int:
    """Past a punctuation mark, and past the name if the mark begins a mention."""
    is_mention = code_of(letters[at]) == _AT
    at += 1
    while is_mention and kind_of(letters[at]) == LETTER:
        at += 1
    return at


@step
def _starts_link(letters: Letters, end: int, word: np.uint64) -> bool:
    after = code_of(letters[np.uint64(end)])
    slashes = _is_pair(letters, end + 1, _SLASH, _SLASH)
    return bool((after == _COLON) & slashes | (after == _DOT) & (word == _WWW))


@step
def _after_link(letters: Letters, at: int) -> int:
    while kind_of(letters[at]) != GAP and code_of(letters[at]) < _DELETE:
        at += 1
    return at


@step
def _ends_in_nt(letters: Letters, end: int) -> bool:
    return _is_pair(letters, end - 3, _N, _APOSTROPHE) & _is_pair(letters, end - 2, _APOSTROPHE, _T)


@step
def _is_pair(letters: Letters, at: int, first: int, second: int) -> bool:
    here, following = letters[np.uint64(at)], letters[np.uint64(at + 1)]
    return (code_of(here) == first) & (code_of(following) == second)
