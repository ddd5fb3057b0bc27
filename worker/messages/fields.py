"""Which parts of a message or a file's row to read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fields:
    """Fields of the input."""

    text_field: str | None = None
    """The column or dotted path that holds the text. Default: the usual names."""
    label_field: str | None = None
    """The column or dotted path that holds the label. Default: label; in files, the usual names."""
    id_field: str | None = None
    """The column or dotted path that holds the id. Default: the usual names."""
    keep: tuple[str, ...] = ()
    """A field to copy from the input to the output; repeatable."""
    slice_by: str | None = None
    """A field, such as lang, whose values are scored separately."""

    @property
    def extras(self) -> tuple[str, ...]:
        """The fields read besides text, label and id."""
        return (*self.keep, self.slice_by) if self.slice_by else tuple(self.keep)
