"""A click command that also takes whole groups of options, and lists its help by group.

@command
@option("--rate", "Messages a second.", type=float)
def send(connection: Connection, rate: float | None) -> None:

`Connection` is a dataclass, so each of its fields is an option too.
"""

import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, get_type_hints

import click
from click.core import ParameterSource

from model_store.settings import Settings
from worker.cli.config import apply_config, check_variables
from worker.cli.parameters import OWN_SECTION, PATH, Option, options_of
from worker.cli.shared_options import GivenSettings
from worker.terminal import set_up_logging

GENERAL = [
    Option(
        ["--config"],
        "General",
        help="A TOML file of options. One file serves every command.",
        type=PATH,
        callback=apply_config,
        is_eager=True,
        expose_value=False,
    ),
    Option(["--verbose"], "General", help="Log more, the Kafka client included.", is_flag=True),
    Option(
        ["--log-format"],
        "General",
        help="json writes each line of standard error as one JSON object.",
        type=click.Choice(["text", "json"]),
        default="text",
    ),
]


class Command(click.Command):
    def __init__(self, name: str, callback: Any, **rest: Any) -> None:
        super().__init__(name, callback=callback, **rest)
        self.groups: dict[str, Any] = {
            name: Settings if hint is GivenSettings else hint
            for name, hint in get_type_hints(callback).items()
            if hint is GivenSettings or is_dataclass(hint)
        }
        self.params += [option for group in self.groups.values() for option in options_of(group)]
        self.params += GENERAL

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would keep the last of two values in silence."""
        _, _, typed = self.make_parser(ctx).parse_args(list(args))
        rest = super().parse_args(ctx, args)
        for option, count in Counter(typed).items():
            if count > 1 and isinstance(option, Option) and not (option.multiple or option.is_flag):
                ctx.fail(f"Option '--{option.key}' takes one value, and was given {count} times.")
        return rest

    def invoke(self, ctx: click.Context) -> Any:
        # What talks to Kafka may run for days, and its log is read beside other logs.
        timed = "brokers" in ctx.params
        set_up_logging(ctx.params.pop("verbose"), timed, ctx.params.pop("log_format") == "json")
        check_variables(ctx)
        ctx.params |= {name: gathered(group, ctx) for name, group in self.groups.items()}
        status = super().invoke(ctx)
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


def gathered(group: Any, ctx: click.Context) -> Any:
    values = {field.name: ctx.params.pop(field.name) for field in fields(group)}
    source = ctx.get_parameter_source
    given = {name: values[name] for name in values if source(name) is not ParameterSource.DEFAULT}
    return given if group is Settings else group(**given)


def command(function: Callable[..., int | None]) -> Command:
    return click.command(cls=Command)(function)
