"""Read a group of options off a dataclass: types, defaults, and the docstring under each field."""

import ast
import dataclasses
import inspect
from functools import cache
from itertools import pairwise
from typing import Any, get_type_hints

from worker.cli.parameters import Option


def options_of(group: type) -> list[Option]:
    hints = get_type_hints(group, include_extras=True)
    section = (inspect.getdoc(group) or "").splitlines()[0].rstrip(".")
    return [
        Option(
            field.name,
            hints[field.name],
            default_of(field),
            field_docstrings(group)[field.name],
            section,
        )
        for field in dataclasses.fields(group)
    ]


def default_of(field: dataclasses.Field[Any]) -> Any:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


@cache
def field_docstrings(group: type) -> dict[str, str]:
    # Python discards these strings, so they have to come from the source.
    source = ast.parse(inspect.getsource(inspect.getmodule(group) or group))
    docstrings = {}
    for definition in source.body:
        if isinstance(definition, ast.ClassDef) and definition.name == group.__name__:
            for statements in pairwise(definition.body):
                match statements:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        docstrings[name] = " ".join(text.split())
    return docstrings
