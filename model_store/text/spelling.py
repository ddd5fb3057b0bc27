"""One spelling for texts that are equal, however their accents and entities were encoded."""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import partial

_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|lt|gt|quot|nbsp|apos);")
# Sorting a pile of accents takes quadratic time, so a joiner ends each at thirty, as in UAX 15.
_PILE = re.compile(r"[^\w\s]{30}")
_is_composed = partial(unicodedata.is_normalized, "NFC")


def compose(texts: Sequence[str]) -> list[str]:
    """The texts in Unicode's composed form, NFC."""
    composed = list(texts)
    for at, is_composed in enumerate(map(_is_composed, texts)):
        if not is_composed:
            composed[at] = unicodedata.normalize("NFC", _PILE.sub("\\g<0>\u200d", texts[at]))
    return composed


def unescape(texts: Sequence[str]) -> list[str]:
    """Reads HTML's numeric entities and its commonest named ones."""
    return [_unescaped(text) if "&" in text else text for text in texts]


def _unescaped(text: str) -> str:
    """Nearly every entity in a tweet is this one, for which no pattern is needed."""
    parts = text.split("&amp;")
    if len(parts) > text.count("&"):
        return "&".join(parts)
    return "&".join([_ENTITY.sub(_character, part) if "&" in part else part for part in parts])


def _character(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])
