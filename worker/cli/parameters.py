"""Click options that are also variables and config keys, singly or as a dataclass's fields."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import click
from click.core import ParameterSource

PREFIX = "TALLYBIRD_"
OWN_SECTION = "Options"
# Elsewhere an empty value is more likely an unset shell variable, as in --skip "$RANGE".
_MAY_BE_EMPTIED = ("classes", "describe", "label-map")


class HomePath(click.Path):
    """No shell expands the ~ in a config file, or in --store=~/models."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value), param, ctx)


PATH = HomePath(path_type=Path, readable=False)


class Option(click.Option):
    """`--dead-letters`, `TALLYBIRD_DEAD_LETTERS` and the key `dead-letters`, all in one.

    One that is `multiple` also takes values with commas between, unless they are `free_text`.
    One that takes `pairs`, as in FROM=TO, gives a dictionary.
    """

    def __init__(
        self,
        spellings: Sequence[str],
        section: str = OWN_SECTION,
        pairs: bool = False,
        free_text: bool = False,
        **rest: Any,
    ) -> None:
        self.key = key = spellings[0].removeprefix("--")
        self.section, self.pairs, self.free_text = section, pairs, free_text
        if pairs:
            rest = {"multiple": True, "metavar": "FROM=TO"} | rest
        super().__init__(
            [f"--{key}/--no-{key}" if rest.get("is_flag") else f"--{key}"],
            envvar=PREFIX + key.replace("-", "_").upper(),
            show_default=bool(rest.get("default")),
            **rest,
        )

    def make_metavar(self, ctx: click.Context) -> str:
        return super().make_metavar(ctx).removesuffix(" RANGE")

    def split(self, listed: str) -> list[str]:
        return [listed] if self.free_text else [item.strip() for item in listed.split(",")]

    def value_from_envvar(self, ctx: click.Context) -> Any:
        """Where click would split at spaces, leave it to `consume_value` to split at commas."""
        value = self.resolve_envvar_value(ctx)
        return [value] if value and self.multiple else super().value_from_envvar(ctx)

    def consume_value(
        self, ctx: click.Context, opts: Mapping[str, Any]
    ) -> tuple[Any, ParameterSource]:
        value, source = super().consume_value(ctx, opts)
        if self.multiple and source in (ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT):
            if self.key in _MAY_BE_EMPTIED and list(value) == [""]:
                return [], source
            value = [item for listed in value for item in self.split(listed)]
        return value, source

    def process_value(self, ctx: click.Context, value: Any) -> Any:
        value = super().process_value(ctx, value)
        if not self.pairs:
            return value
        for pair in value:
            if "=" not in pair:
                raise click.BadParameter(f"{pair!r} is not of the form {self.metavar}.", ctx, self)
        return dict(pair.split("=", 1) if self.free_text else pair.rsplit("=", 1) for pair in value)


def option[Function: Callable[..., Any]](
    spelling: str, help: str, **rest: Any
) -> Callable[[Function], Function]:
    return click.option(spelling, cls=Option, help=help, **rest)


def options_of(group: Any) -> Iterator[Option]:
    """An option for each field, such as `port: Annotated[int, "Its help."] = 80`, of a dataclass.

    A dictionary after the help holds further arguments of `Option`.
    """
    for field in dataclasses.fields(group):
        hint, help, *extra = get_args(field.type)
        kind = get_origin(hint)
        item = get_args(hint)[0] if kind in (tuple, Mapping, Union) else hint
        choices = click.Choice(get_args(item)) if get_origin(item) is Literal else None
        arguments: dict[str, Any] = {
            "type": choices or (PATH if item is Path else item),
            "default": () if kind is Mapping else field.default,
            "multiple": kind in (tuple, Mapping),
            "pairs": kind is Mapping,
            "is_flag": hint is bool,
        } | dict(*extra)
        section = group.__doc__.splitlines()[0].rstrip(".")
        yield Option([f"--{field.name.replace('_', '-')}"], section, help=help, **arguments)
