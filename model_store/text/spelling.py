"""One spelling for texts that are equal, however their accents and entities were encoded."""

import html
import re
import unicodedata
from collections.abc import Sequence

_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|amp|lt|gt|quot|nbsp|apos);")
# Sorting a pile of accents takes quadratic time, so a joiner ends each at thirty, as in UAX 15.
_PILE = re.compile(r"[^\w\s]{30}")


def compose(texts: Sequence[str]) -> list[str]:
    """The texts in Unicode's composed form, NFC."""
    is_composed = unicodedata.is_normalized
    return [
        text
        if text.isascii() or is_composed("NFC", text)
        else unicodedata.normalize("NFC", _PILE.sub("\\g<0>\u200d", text))
        for text in texts
    ]


def unescape(texts: Sequence[str]) -> list[str]:
    """Reads HTML's numeric entities and its commonest named ones."""
    return [_ENTITY.sub(_character, text) if "&" in text else text for text in texts]


def _character(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])
