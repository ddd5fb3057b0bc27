"""The options that commands for files and commands for Kafka have in common."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, NewType

GivenSettings = NewType("GivenSettings", dict[str, Any])
"""The fields of `Settings` that the user set, by option, variable or file, and no others."""

AsJson = Annotated[bool, "Print the result as JSON."]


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
