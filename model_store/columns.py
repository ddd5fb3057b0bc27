"""Lists, arrays and data frames' columns as the strings that the model works on, and back."""

from collections.abc import Iterable, Sequence
from typing import Any

from model_store.errors import TallybirdError

Label = str | int | float | bool

_BOOLEANS = {"true": True, "false": False}


def plain(value: Any) -> Any:
    """numpy's and pandas' numbers and arrays as Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def texts_of(column: Iterable[Any]) -> list[str]:
    items = _items("texts", column)
    if not all(issubclass(kind, str) for kind in set(map(type, items))):
        index = [isinstance(item, str) for item in items].index(False)
        raise TallybirdError(f"texts[{index}] is {items[index]!r:.40}; give only strings.")
    return items


def spelt(name: str, column: Iterable[Any]) -> tuple[list[str], str]:
    """Labels or ids as a message would spell them, and the name of their type: str if several."""
    items = _items(name, column)
    if set(map(type, items)) <= {str}:
        return items, "str"
    items = list(map(plain, items))
    for index, item in enumerate(items):
        if not (isinstance(item, str | int) or (isinstance(item, float) and item.is_integer())):
            raise TallybirdError(
                f"{name}[{index}] is {item!r:.40}; give strings, whole numbers or booleans."
            )
    kinds = {type(item).__name__ for item in items}
    return list(map(spell, items)), kinds.pop() if len(kinds) == 1 else "str"


def spell(value: Any) -> Any:
    """Anything but a whole number or a boolean is left as it is."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        # Beyond 2^53 the digits are rounded, and must not pass for somebody's exact id.
        return str(int(value)) if abs(value) <= 2**53 else repr(value)
    return str(value) if isinstance(value, int) else value


def typed(names: Sequence[str], kind: str) -> list[Label]:
    """The classes in the labels' type, unless one of them has a name that does not fit it."""
    readers: dict[str, Any] = {"int": int, "float": float, "bool": _BOOLEANS.__getitem__}
    try:
        return list(map(readers[kind], names))
    except KeyError, ValueError:
        return list(names)


def _items(name: str, column: Iterable[Any]) -> list[Any]:
    if isinstance(column, str):
        raise TallybirdError(f"The {name} are a single string; put it in a list.")
    if not isinstance(column, Iterable) or getattr(column, "ndim", 1) != 1:
        kind = type(column).__name__
        raise TallybirdError(
            f'The {name} are a {kind}; give a list or one column, as in df["text"].'
        )
    return list(plain(column))
