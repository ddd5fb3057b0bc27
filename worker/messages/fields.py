"""Which parts of a message or a file's row to read."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from worker.messages.shapes import LONGER_TEXTS


@dataclass(frozen=True)
class Fields:
    """Fields of the input."""

    text_field: Annotated[
        str | None, "The column or dotted path of the text. Default: the usual names."
    ] = None
    label_field: Annotated[
        str | None,
        "The column or dotted path of the label. Default: label; in files, the usual names.",
    ] = None
    id_field: Annotated[
        str | None, "The column or dotted path of the id. Default: the usual names."
    ] = None
    keep: Annotated[
        tuple[str, ...], "A field to copy from the input to the output; repeatable."
    ] = ()
    slice_by: Annotated[
        str | None, "A field, such as lang, whose values are scored separately."
    ] = None
    remember: Annotated[
        tuple[str, ...],
        "A field, such as an author, to store with each example for `erase --where`; repeatable.",
    ] = ()

    @property
    def extras(self) -> tuple[str, ...]:
        """The fields read besides text, label and id."""
        return tuple(filter(None, (*self.keep, self.slice_by, *self.remember)))

    def for_stream(self) -> Self:
        """A tweet to classify has no label to keep, but `send` may have set one aside."""
        label = self.label_field or "label"
        return replace(
            self, keep=tuple(aside(name) if name == label else name for name in self.keep)
        )

    def would_mislead(self, name: str, labelled: bool) -> bool:
        """Whether a worker, with these options or none, would take this kept field for another."""
        holds_label = f"{self.label_field}.".startswith(f"{name}.")
        return (
            name == "label"
            or (holds_label and not labelled)
            or (name in ("text", *LONGER_TEXTS) and self.text_field not in (None, name))
            or (name in ("id", "id_str") and self.id_field not in (None, name))
        )


def known_encoding(name: str) -> str:
    try:
        b"a".decode(name, "replace")
    except LookupError:
        raise ValueError(f"{name!r} is no encoding; try utf-8, cp1252 or utf-16.") from None
    return name


@dataclass(frozen=True)
class FileFields(Fields):
    """Fields of the input."""

    encoding: Annotated[
        str | None,
        "The files' encoding, such as utf-8 or cp1252. Default: told from their first 200 kB.",
        {"type": known_encoding, "metavar": "NAME"},
    ] = None


class VerdictFields(FileFields):
    """Of a file that has ids and labels. Any text in it is left unread."""


def aside(name: str) -> str:
    """What a copied field is called where its own name has a meaning already."""
    return f"input_{name}"
