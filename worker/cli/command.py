"""Make a command of a plain function, from its signature and docstring.

def send(
    files: list[Path], /,                             # positional-only: arguments
    connection: Connection,                           # a dataclass: one option per field
    given: GivenSettings,                             # the model settings that the user gave
    rate: Annotated[float, "Messages a second."] = 0, # an option of this command alone
) -> None:
"""

import dataclasses
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource

from model_store.settings import Settings
from worker.cli.config import apply_config
from worker.cli.groups import options_of
from worker.cli.options import GivenSettings
from worker.cli.parameters import Option, argument
from worker.terminal import set_up_logging

OWN_SECTION = "Options"
GENERAL_SECTION = "General"


class Command(click.Command):
    def __init__(self, function: Callable[..., int | None]) -> None:
        self.function = function
        self.signature = inspect.signature(function, eval_str=True)
        self.entries = self.signature.parameters.values()
        declared = [each for entry in self.entries for each in parameters_for(entry)]
        super().__init__(
            command_name(function),
            params=declared + general_options(),
            help=inspect.getdoc(function),
        )

    def invoke(self, ctx: click.Context) -> int | None:
        # What talks to Kafka may run for days, and its log is read beside other logs.
        set_up_logging(ctx.params["verbose"], timed="brokers" in ctx.params)
        call = self.signature.bind_partial()
        call.arguments.update({entry.name: value_for(entry, ctx) for entry in self.entries})
        status = self.function(*call.args, **call.kwargs)
        sys.stdout.flush()  # A closed pipe or a full disk must show while it can still be handled.
        return status

    def sections(self) -> dict[str, list[Option]]:
        sections: dict[str, list[Option]] = {OWN_SECTION: []}
        for option in self.params:
            if isinstance(option, Option):
                sections.setdefault(option.section, []).append(option)
        return {title: options for title, options in sections.items() if options}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in self.sections().items():
            with formatter.section(title):
                formatter.write_dl(filter(None, (each.get_help_record(ctx) for each in options)))


def command_name(function: Callable[..., object]) -> str:
    return function.__name__.replace("_", "-")


def parameters_for(entry: inspect.Parameter) -> list[click.Parameter]:
    hint, required = entry.annotation, entry.default is entry.empty
    default = None if required else entry.default
    if entry.kind is entry.POSITIONAL_ONLY:
        return [argument(entry.name, hint, default, required)]
    if hint is GivenSettings:
        return [*options_of(Settings)]
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return [*options_of(hint)]
    return [Option(entry.name, hint, default, get_args(hint)[1], OWN_SECTION)]


def value_for(entry: inspect.Parameter, context: click.Context) -> Any:
    hint = entry.annotation
    if hint is GivenSettings:
        return given_fields(Settings, context)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return hint(**given_fields(hint, context))
    return context.params[entry.name]


def given_fields(group: type, context: click.Context) -> dict[str, Any]:
    return {
        field.name: context.params[field.name]
        for field in dataclasses.fields(group)
        if context.get_parameter_source(field.name) is not ParameterSource.DEFAULT
    }


def general_options() -> list[click.Parameter]:
    return [
        Option(
            "config",
            Path,
            None,
            "A TOML file of options. One file serves every command.",
            GENERAL_SECTION,
            callback=apply_config,
            is_eager=True,
        ),
        Option("verbose", bool, False, "Log more, the Kafka client included.", GENERAL_SECTION),
    ]
