"""Options that are not typed: `--config FILE`, which serves every command, and variables."""

import difflib
import logging
import os
import re
import tomllib
from pathlib import Path
from typing import Any

import click

from model_store.errors import TallybirdError
from worker.cli.parameters import PREFIX, Option

log = logging.getLogger(__name__)

# What Kubernetes sets in every pod for a Service whose name begins with tallybird.
_SERVICE_LINK = re.compile(r"_(SERVICE_HOST|PORT)($|_)")
_LIKELY_A_TYPO = 0.75


def apply_config(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    """Make the file's values the command's defaults, so that options and variables beat them."""
    if path is None:
        return
    values = read_toml(path)
    known = {option.key for option in every_option(context)} - {"config"}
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


def check_variables(context: click.Context) -> None:
    """A near miss is a mistake. Any other name may be the user's own, such as a secret's."""
    known = {str(option.envvar).removeprefix(PREFIX) for option in every_option(context)}
    for variable in sorted(os.environ):
        name = variable.removeprefix(PREFIX)
        if name == variable or name in known or _SERVICE_LINK.search(variable):
            continue
        spelled = name.upper().replace("-", "_")
        if closest := difflib.get_close_matches(spelled, known, 1, _LIKELY_A_TYPO):
            context.fail(f"No such variable {variable}. Did you mean {PREFIX}{closest[0]}?")
        log.warning("%s sets no option; `tallybird COMMAND --help` lists them", variable)


def every_option(context: click.Context) -> list[Option]:
    app = context.find_root().command
    assert isinstance(app, click.Group)
    parameters = (each for command in app.commands.values() for each in command.params)
    return [each for each in parameters if isinstance(each, Option)]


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
