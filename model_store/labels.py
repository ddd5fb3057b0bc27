"""What counts as one class."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from model_store.limits import MAX_CLASSES, MAX_LABEL_CHARACTERS

NO_CLASS = -1

_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:\.0+|,00?|(?:\.0+)?[eE]\+0+)")
_OTHER_WIDTH = re.compile("[\u3000\uff00-\uffef]+")


def whole_number(text: str) -> str:
    """1 for 1.0, 1,0 and 1.000e+00, as spreadsheets and numpy write it. Any other text stays."""
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def label_key(label: str) -> str:
    """What two spellings of one label have in common, whatever their case, width and accents."""
    usual_width = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), label)
    return whole_number(unicodedata.normalize("NFC", usual_width.strip().casefold()))


def is_label(label: object) -> bool:
    """Text of a sensible length that can be stored, so with no half of a surrogate pair."""
    return (
        isinstance(label, str)
        and 0 < len(label.strip()) <= MAX_LABEL_CHARACTERS
        and not any("\ud800" <= character <= "\udfff" for character in label)
    )


class Classes:
    """The classes in column order, each spelt as it was first seen.

    `mapped` applies the label map. Only if `is_open` may a label add a class.
    """

    def __init__(self, names: Iterable[str], mapped: Callable[[str], str], is_open: bool) -> None:
        self.names = list(names)
        self._mapped = mapped
        self._is_open = is_open
        self._columns = {label_key(name): column for column, name in enumerate(self.names)}

    def name_of(self, label: str) -> str:
        name = self._mapped(label)
        column = self._columns.get(label_key(name))
        return name if column is None else self.names[column]

    def column_of(self, name: str) -> int:
        """Of a class, also under a name that it had before the label map changed."""
        renamed = self._columns.get(label_key(self._mapped(name)), NO_CLASS)
        return self._columns.get(label_key(name), renamed)

    def columns_for(self, labels: Sequence[str]) -> list[int]:
        """Each label's column, which is added if it is new. NO_CLASS rejects the example."""
        columns = {label: self._column_for(label) for label in dict.fromkeys(labels)}
        return list(map(columns.__getitem__, labels))

    def _column_for(self, label: str) -> int:
        name = self._mapped(label)
        key = label_key(name)
        if key not in self._columns:
            if not self._is_open or len(self.names) == MAX_CLASSES or not is_label(name):
                return NO_CLASS
            self._columns[key] = len(self.names)
            # A new list, because earlier predictions still hold the old one.
            self.names = [*self.names, name]
        return self._columns[key]
