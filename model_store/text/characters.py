"""Texts as code points, and what each code point is to the tweet tokeniser."""

import sys
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Integers, Letters
from model_store.kernels.compiler import brief_kernel, step

GAP, LETTER, UNSPACED, SYMBOL, PUNCTUATION, INVISIBLE = range(6)
KIND_BITS = 8

_KIND_OF_CATEGORY = {"L": LETTER, "M": LETTER, "N": LETTER, "P": PUNCTUATION, "S": PUNCTUATION}
# The ranges that Unicode 14 left empty. Each Python fills more of them, and counts must not change.
_UNASSIGNED = Path(__file__).with_name("unassigned.txt")
_UNSPACED_SCRIPTS = [
    (0x0E00, 0x0FFF),  # Thai, Lao, Tibetan
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3040, 0x30FF),  # Hiragana, Katakana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9F),
    (0x20000, 0x3FFFF),
]
_EMOJI = [(0x2300, 0x23FF), (0x25A0, 0x27BF), (0x2B00, 0x2BFF), (0x1F000, 0x1FAFF)]
# Soft hyphen, Arabic stretching and vowel signs, joiners, variation selectors, skin tones.
_INVISIBLE = [
    (0xAD, 0xAD),
    (0x640, 0x640),
    (0x64B, 0x652),
    (0x200C, 0x200F),
    (0x20E3, 0x20E3),
    (0xFE00, 0xFE0F),
    (0x1F3FB, 0x1F3FF),
]
# U+0092 is a Windows apostrophe that was read as Latin-1.
_SAME_AS = {"’": "'", "‘": "'", "ʼ": "'", "\x92": "'", "؟": "?", "。": ".", "、": ",", "،": ","}
_SAME_AS |= {"…": ".", "İ": "i"}
# Arabic letters that writers use for one another.
_SAME_AS |= dict(
    zip("\u0623\u0625\u0622\u0649\u0629", "\u0627\u0627\u0627\u064a\u0647", strict=True)
)


class Texts(NamedTuple):
    """Text i is letters[starts[i]:starts[i + 1]], and ends with an added space."""

    letters: Letters
    starts: Integers


def join(texts: Sequence[str]) -> Texts:
    encoded = " ".join([*texts, ""]).encode("utf-32-le", "surrogatepass")
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    return Texts(np.frombuffer(encoded, np.uint32), _starts(lengths))


@brief_kernel
def _starts(lengths: Integers) -> Integers:
    starts = np.zeros(len(lengths) + 1, np.int64)
    for text in range(len(lengths)):
        starts[text + 1] = starts[text] + lengths[text] + 1
    return starts


@step
def kind_of(letter: np.uint32) -> int:
    return np.int64(letter) & (1 << KIND_BITS) - 1  # type: ignore[return-value]


@step
def code_of(letter: np.uint32) -> int:
    return np.int64(letter) >> KIND_BITS  # type: ignore[return-value]


def codes(characters: str) -> tuple[int, ...]:
    """Characters in a form that a kernel can use as a constant."""
    return tuple(map(ord, characters))


def visible_kinds(text: str) -> list[int]:
    return [kind for kind in map(_kind_of_character, text) if kind != INVISIBLE]


@cache
def _kind_of_character(character: str) -> int:
    return alphabet().item(ord(character)) & (1 << KIND_BITS) - 1


@step
def is_among(code: int, choices: tuple[int, ...]) -> bool:
    found = False
    for choice in choices:
        found |= code == choice
    return found


@cache
def alphabet() -> Letters:
    """For each code point, its case-folded form and its kind, packed as code << 8 | kind."""
    points = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    kinds = np.full(len(points), GAP, np.uint32)
    for first, last in [(0, 0x33FF), (0xA000, 0xD7FF), (0xFB00, 0x1EFFF)]:
        characters = "".join(map(chr, range(first, last + 1)))
        categories = map(unicodedata.category, characters)
        kinds[first : last + 1] = [_KIND_OF_CATEGORY.get(name[0], GAP) for name in categories]
    is_assigned = np.ones(len(points), bool)
    for span in _UNASSIGNED.read_text().split():
        first, last = (int(end, 16) for end in span.split("-"))
        is_assigned[first : last + 1] = False
    kinds[~is_assigned] = GAP
    for kind, ranges in [(UNSPACED, _UNSPACED_SCRIPTS), (SYMBOL, _EMOJI), (INVISIBLE, _INVISIBLE)]:
        for first, last in ranges:
            kinds[first : last + 1] = kind
    kinds[ord("_")] = LETTER
    kinds[[ord("!"), ord("?")]] = SYMBOL
    table: Letters = np.bitwise_or(points << KIND_BITS, kinds)
    for character, folded in _foldings().items():
        if is_assigned[ord(character)]:
            table[ord(character)] = table[ord(folded)]
    return table


def _foldings() -> dict[str, str]:
    """Capitals, and wide, bold or other styled forms, wherever one character stands for one."""
    cased_or_styled = [(0, 0x2DFF), (0xA640, 0xABBF), (0xFB00, 0xFFEF), (0x1D400, 0x1D7FF)]
    pairs = (
        (character, unicodedata.normalize("NFKC", character).casefold())
        for first, last in cased_or_styled
        for character in map(chr, range(first, last + 1))
    )
    return {old: new for old, new in pairs if len(new) == 1 and new != old} | _SAME_AS
