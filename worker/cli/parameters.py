"""Turn one annotated name into an option that is also a variable and a config key."""

import os
from collections.abc import Mapping
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click
from click.core import ParameterSource


class _HomePath(click.Path):
    """No shell expands the ~ in a config file, or in --store=~/models."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(os.path.expanduser(value), param, ctx)


SCALARS: dict[Any, click.ParamType[Any]] = {
    str: click.STRING,
    int: click.INT,
    float: click.FLOAT,
    bool: click.BOOL,
    Path: _HomePath(path_type=Path, readable=False),
}
# Elsewhere an empty value is more likely an unset shell variable, as in --skip "$RANGE".
_MAY_BE_EMPTIED = ("classes", "label-map")


class Option(click.Option):
    """`--dead-letters`, `TALLYBIRD_DEAD_LETTERS` and the key `dead-letters`, all in one."""

    def __init__(
        self, name: str, hint: Any, default: Any, description: str, section: str, **extra: Any
    ) -> None:
        hint, checked_type = unwrap(hint)
        self.section = section
        self.key = name.rstrip("_").replace("_", "-")
        self.is_table = get_origin(hint) in (dict, Mapping)
        repeats = self.is_table or get_origin(hint) is tuple
        item = get_args(hint)[0] if repeats else hint
        super().__init__(
            [f"--{self.key}/--no-{self.key}" if hint is bool else f"--{self.key}", name],
            type=checked_type or value_type(item),
            default=(default or ()) if repeats else default,
            multiple=repeats,
            metavar="FROM=TO" if self.is_table else None,
            envvar=f"TALLYBIRD_{self.key.replace('-', '_').upper()}",
            help=description,
            show_default=bool(default),
            **extra,
        )

    def make_metavar(self, ctx: click.Context) -> str:
        return super().make_metavar(ctx).removesuffix(" RANGE")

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
            value = [item.strip() for listed in value for item in listed.split(",")]
        return value, source

    def process_value(self, ctx: click.Context, value: Any) -> Any:
        value = super().process_value(ctx, value)
        if not self.is_table:
            return value
        for pair in value:
            if "=" not in pair:
                raise click.BadParameter(f"{pair!r} is not of the form FROM=TO.", ctx, self)
        return dict(pair.rsplit("=", 1) for pair in value)


def argument(name: str, hint: Any, default: Any, required: bool) -> click.Argument:
    """A positional argument; one annotated as a list takes all that remain."""
    hint, checked_type = unwrap(hint)
    if get_origin(hint) is list:
        return click.Argument(
            [name],
            type=checked_type or value_type(get_args(hint)[0]),
            nargs=-1,
            required=required,
            callback=lambda _context, _argument, values: list(values) or default,
        )
    optional = {} if required else {"default": default}
    return click.Argument(
        [name], type=checked_type or value_type(hint), required=required, **optional
    )


def unwrap(hint: Any) -> tuple[Any, click.ParamType[Any] | None]:
    """The type inside `Annotated` and `| None`, and any click type that annotates it."""
    checked_type = None
    if get_origin(hint) is Annotated:
        hint, *notes = get_args(hint)
        checked_type = next((note for note in notes if isinstance(note, click.ParamType)), None)
    if get_origin(hint) in (Union, UnionType):
        hint = next(member for member in get_args(hint) if member is not NoneType)
    return hint, checked_type


def value_type(hint: Any) -> click.ParamType[Any]:
    return click.Choice(get_args(hint)) if get_origin(hint) is Literal else SCALARS[hint]
