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
from model_store.text.tokens import Tokens, ends_clause, is_negator, room_for_tokens

_AMPERSAND, _APOSTROPHE, _AT, _COLON, _DOT, _HASH, _SEMICOLON, _SLASH = codes("&'@:.#;/")
_N, _T, _LESS, _THREE, _DELETE = codes("nt<3\x7f")
_EYES, _NOSES, _MOUTHS = codes(":;="), codes("-'^"), codes(")(][dpo/\\|*")
_WWW = hash_of("www")
_ENTITIES = tuple(map(hash_of, ("amp", "lt", "gt", "quot", "nbsp", "apos", "#39", "#x27")))
_ENTITY_CODES = codes("&<>\" '''")
_LONGEST_ENTITY = len("&quot;")


def tokenise(texts: Sequence[str], negation: bool) -> Tokens:
    return _tokenise(join(texts), alphabet(), negation)


@kernel
def _tokenise(texts: Texts, table: Letters, negation: bool) -> Tokens:
    letters = np.empty(len(texts.letters) + 1, np.uint32)
    tokens = room_for_tokens(letters, len(texts.starts) - 1)
    letters[0] = GAP  # Every letter has one before it to look back at.
    at, count = 1, 0
    for text in range(len(texts.starts) - 1):
        stop = _fold(texts.letters, texts.starts[text], texts.starts[text + 1], table, letters, at)
        negating = False
        while at < stop:
            if kind_of(letters[at]) == GAP:
                at += 1
                continue
            end, word, is_word = _read_token(letters, at)
            if end == at:
                negating &= not ends_clause(code_of(letters[at]))
                at = _after_non_token(letters, at)
                continue
            if is_word and _starts_link(letters, end, word):
                at = _after_link(letters, end)
                continue
            tokens.starts[count], tokens.ends[count], tokens.hashes[count] = at, end, word
            tokens.negated[count] = negating & is_word
            count += 1
            if is_word:
                negating |= negation & (is_negator(word) | _ends_in_nt(letters, at, end))
            else:
                negating = False
            overlaps = kind_of(letters[at]) == UNSPACED and kind_of(letters[end]) == UNSPACED
            at = at + 1 if overlaps else end
        tokens.firsts[text + 1] = count
    return tokens


@step
def _fold(source: Letters, at: int, stop: int, table: Letters, letters: Letters, end: int) -> int:
    """Append source[at:stop] to letters[:end], folded and with entities read. Gives the new end."""
    while at < stop:
        code = np.int64(source[np.uint64(at)])
        at += 1
        if code == _AMPERSAND:
            code, at = _read_entity(source, at, stop)
        letter = table[np.uint64(code)]
        letters[np.uint64(end)] = letter
        end += kind_of(letter) != INVISIBLE
    return end


@step
def _read_entity(source: Letters, start: int, stop: int) -> tuple[int, int]:
    """The character that the ampersand before `start` stands for, and where the text goes on."""
    name = EMPTY
    for at in range(start, min(start + _LONGEST_ENTITY - 1, stop)):
        if source[at] == _SEMICOLON:
            for entity in range(len(_ENTITIES)):
                if name == _ENTITIES[entity]:
                    return _ENTITY_CODES[entity], at + 1
        name = extend(name, source[at])
    return _AMPERSAND, start


@step
def _read_token(letters: Letters, start: int) -> tuple[int, np.uint64, bool]:
    """The end and hash of the token at `start`, and whether it is a word. No token ends at once."""
    kind, code = kind_of(letters[start]), code_of(letters[start])
    if kind == LETTER or (code == _HASH and kind_of(letters[start + 1]) == LETTER):
        end, word = start + 1, extend(EMPTY, code)
        while _continues_word(letters, end):
            word = extend(word, code_of(letters[np.uint64(end)]))
            end += 1
        return end, word, True
    if kind == UNSPACED:
        end = start + 1 + (kind_of(letters[start + 1]) == UNSPACED)
    else:
        end = start + 1 if kind == SYMBOL else _emoticon_end(letters, start)
    word = EMPTY
    for at in range(start, end):
        word = extend(word, code_of(letters[at]))
    return end, word, False


@step
def _continues_word(letters: Letters, at: int) -> bool:
    letter = letters[np.uint64(at)]
    if kind_of(letter) == LETTER:
        return True
    return code_of(letter) == _APOSTROPHE and kind_of(letters[at + 1]) == LETTER


@step
def _emoticon_end(letters: Letters, start: int) -> int:
    first, end = code_of(letters[start]), start + 1
    if is_among(first, _EYES):
        end += is_among(code_of(letters[end]), _NOSES)
        is_face = is_among(code_of(letters[end]), _MOUTHS)
    else:
        is_face = first == _LESS and code_of(letters[end]) == _THREE
    return end + 1 if is_face and kind_of(letters[end + 1]) != LETTER else start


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
    after = code_of(letters[end])
    if after == _COLON:
        return code_of(letters[end + 1]) == _SLASH and code_of(letters[end + 2]) == _SLASH
    return word == _WWW and after == _DOT


@step
def _after_link(letters: Letters, at: int) -> int:
    while kind_of(letters[at]) != GAP and code_of(letters[at]) < _DELETE:
        at += 1
    return at


@step
def _ends_in_nt(letters: Letters, start: int, end: int) -> bool:
    return (
        code_of(letters[end - 2]) == _APOSTROPHE
        and end - start >= 3
        and code_of(letters[end - 3]) == _N
        and code_of(letters[end - 1]) == _T
    )
