"""Options that belong to no one part of the worker or the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NewType

from click import IntRange

GivenSettings = NewType("GivenSettings", dict[str, Any])
"""The fields of `Settings` that the user set, by option, variable or file, and no others."""

AsJson = Annotated[bool, "Print the result as JSON."]
Seed = Annotated[int, "The same seed gives the same result.", IntRange(min=0)]


@dataclass(frozen=True, kw_only=True)
class Storage:
    """Where the model is kept."""

    store: Path = Path("models")
    """The snapshot folder."""


@dataclass(frozen=True, kw_only=True)
class Output:
    """How predictions are written."""

    output_format: Literal["json", "msgpack"] = "json"
    """The encoding of each prediction."""


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The bias audit."""

    audit: Path | None = None
    """A file of sentences that differ only in a name or an identity term. Default: our own."""
    audit_text: str = "Sentence"
    """Its column of sentences."""
    audit_frame: tuple[str, ...] = ("Template", "Emotion word")
    """Its columns on which the sentences that should be treated alike agree."""
    audit_by: tuple[str, ...] = ("Gender", "Race")
    """Its columns that name each sentence's group."""
