"""`--config FILE`: one TOML file of options that serves every command."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

import click

from model_store.errors import TallybirdError
from worker.cli.parameters import Option


def apply_config(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    """Make the file's values the command's defaults, so that options and variables beat them."""
    if path is None:
        return
    values = read_toml(path)
    known = known_keys(context.find_root().command)
    for key in values.keys() - known:
        closest = difflib.get_close_matches(key, known, n=1)
        cure = f"did you mean {closest[0]!r}?" if closest else "keys are the names of options"
        raise TallybirdError(f"{path}: unknown key {key!r}; {cure}")
    context.default_map = {
        option.name: as_typed(values[option.key], option, path)
        for option in context.command.params
        if isinstance(option, Option) and option.name and option.key in values
    }


def read_toml(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise TallybirdError(f"{path} is not valid TOML: {error}") from error
    return {key.replace("_", "-"): value for key, value in document.items()}


def known_keys(app: click.Command) -> set[str]:
    assert isinstance(app, click.Group)
    return {
        option.key
        for command in app.commands.values()
        for option in command.params
        if isinstance(option, Option) and option.key != "config"
    }


def as_typed(value: Any, option: Option, path: Path) -> str | list[str]:
    """The value as it would be typed on the command line, to pass the same checks."""
    if isinstance(value, dict) and option.pairs:
        return [f"{old}={new}" for old, new in value.items()]
    if isinstance(value, list) and option.multiple:
        return [str(item) for item in value]
    if isinstance(value, dict | list):
        raise TallybirdError(
            f"{path}: {option.key!r} takes a plain value, not a table or a list; "
            "keys go at the top of the file, under no [heading]"
        )
    return option.split(str(value)) if option.multiple else str(value)
