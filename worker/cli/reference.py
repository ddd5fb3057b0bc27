"""Write the reference page from the declarations: `python -m worker.cli.reference`."""

from collections import defaultdict
from collections.abc import Iterator
from inspect import cleandoc

import click

from worker.cli.app import app
from worker.cli.command import Command
from worker.cli.parameters import OWN_SECTION, Option

INTRODUCTION = """\
# Commands

<!-- Generated: python -m worker.cli.reference > docs/commands.md -->

Results go to standard output; progress and logs go to standard error. A mistake gives one line
that starts with `error:`, and the exit status 2 for a bad option or 1 for anything else.

## Setting an option

Each option can be set in three ways. The first that is present wins.

| where | one value | a list | a switch | pairs |
| --- | --- | --- | --- | --- |
| command line | `--min-count 2` | `--input a --input b`, or `--input a,b` | `--no-binary` \
| `--label-map great=good` |
| variable | `TALLYBIRD_MIN_COUNT=2` | `TALLYBIRD_INPUT=a,b` | `TALLYBIRD_BINARY=false` \
| `TALLYBIRD_LABEL_MAP=great=good` |
| `--config FILE` | `min-count = 2` | `input = ["a", "b"]` | `binary = false` \
| `label-map = { great = "good" }` |

The file is TOML, with its keys at the top level. One file serves every command: each takes the
keys it has options for, and a key that no command knows is an error. Paths in it are relative to
the working directory. A label that contains a comma has to be given in the file.

An option that takes one value is an error when it is typed twice. So is a `TALLYBIRD_*` variable
whose name is close to an option's; any other that sets no option gets a warning.

With `--log-format json`, each line on standard error is an object with `time` (UTC), `level`,
`logger`, `message` and, after a crash, `traceback`. An option that cannot be read is still
reported in text.

A model keeps the settings it was created with, so they need not be repeated. Giving another value
later is an error that names the difference.
"""


def reference() -> str:
    return "\n".join(lines())


def lines() -> Iterator[str]:
    commands = {name: each for name, each in app.commands.items() if isinstance(each, Command)}
    groups: dict[str, list[Option]] = {}
    takers = defaultdict(list)
    yield INTRODUCTION
    for name, command in commands.items():
        sections = command.sections()
        own = sections.pop(OWN_SECTION, [])
        usage = command.collect_usage_pieces(click.Context(command))
        yield f"## {name}\n\n    tallybird {name} {' '.join(usage)}\n"
        yield cleandoc(command.help or "") + "\n"
        if own:
            yield from option_table(own)
        yield f"Option groups: {', '.join(link(title) for title in sections)}.\n"
        groups |= sections
        for title in sections:
            takers[title].append(f"`{name}`")
    yield "## Option groups"
    for title, options in groups.items():
        heading, *remarks = title.split(". ")
        about = ". ".join([f"For {', '.join(takers[title])}", *remarks])
        yield f"\n### {heading}\n\n{about}.\n"
        yield "\n".join(option_table(options)).rstrip()


def link(title: str) -> str:
    heading = title.split(". ")[0]
    anchor = "".join(letter for letter in heading.lower() if letter.isalnum() or letter in " -")
    return f"[{heading}](#{anchor.replace(' ', '-')})"


def option_table(options: list[Option]) -> Iterator[str]:
    yield "| option | default | |\n| --- | --- | --- |"
    for option in options:
        value = "" if option.is_flag else option.make_metavar(click.Context(app))
        spelling = f"--{option.key} {value}".strip()
        cells = [f"`{spelling}`", default_of(option), option.help or ""]
        yield "| {} | {} | {} |".format(*(cell.replace("|", "\\|") for cell in cells))
    yield ""


def default_of(option: Option) -> str:
    value = option.to_info_dict()["default"]
    if option.is_flag:
        return "on" if value else "off"
    defaults = value if isinstance(value, tuple) else [value]
    return ", ".join(f"`{default}`" for default in defaults if default is not None)


if __name__ == "__main__":
    print(reference())
