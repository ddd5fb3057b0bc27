"""The arguments and options that several commands take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NewType

from click import IntRange, argument

from model_store.errors import TallybirdError
from worker.cli.parameters import PATH, option

if TYPE_CHECKING:
    from worker.messages.encoder import Format
    from worker.registry.schemas import Registry

GivenSettings = NewType("GivenSettings", dict[str, Any])
"""The fields of `Settings` that the user set, by option, variable or file, and no others."""


@dataclass(frozen=True, kw_only=True)
class Storage:
    """Where the model is kept."""

    store: Annotated[Path, "The snapshot folder."] = Path("models")


@dataclass(frozen=True, kw_only=True)
class Output:
    """How predictions are written."""

    output_format: Annotated[
        Literal["json", "msgpack", "avro"],
        "The encoding of each prediction; avro needs --schema-registry.",
    ] = "json"

    def format(
        self, registry: Registry | None, topics: Sequence[str], of_predictions: bool
    ) -> Format:
        if self.output_format != "avro":
            return self.output_format
        if registry is None:
            raise TallybirdError(
                "--output-format avro is for `run` or `send` with --schema-registry"
            )
        return registry.avro_writer(topics, of_predictions)


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The bias audit."""

    audit: Annotated[
        Path | None,
        "A file of sentences that differ only in a name or an identity term. Default: our own.",
    ] = None
    audit_text: Annotated[str, "Its column of sentences."] = "Sentence"
    audit_frame: Annotated[
        tuple[str, ...], "Its columns on which the sentences that should be treated alike agree."
    ] = ("Template", "Emotion word")
    audit_by: Annotated[tuple[str, ...], "Its columns that name each sentence's group."] = (
        "Gender",
        "Race",
    )


files_argument = argument(
    "files", type=PATH, nargs=-1, required=True, callback=lambda _, __, paths: list(paths)
)
json_option = option("--json", "Print the result as JSON.", is_flag=True)
seed_option = option("--seed", "The same seed gives the same result.", type=IntRange(0), default=0)
