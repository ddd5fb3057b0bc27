"""The commands for trying Tallybird out."""

import sys
from pathlib import Path

from click import FloatRange, IntRange, argument

from worker.cli.command import command
from worker.cli.parameters import PATH, option
from worker.messages.fields import FileFields


@command
@argument("files", type=PATH, nargs=-1)
@option("--seconds", "How long to play.", type=FloatRange(1, 10**6), default=60)
@option("--rate", "Messages a second.", type=FloatRange(1, 10**6), default=1000)
def demo(files: tuple[Path, ...], fields: FileFields, seconds: float, rate: float) -> None:
    """Run a broker, a worker and a feeder, with live results.

    Plays the FILES, or else a synthetic stream whose topics shift halfway. Every fifth row goes
    without its label, to be classified. It uses free ports and leaves nothing behind.
    """
    from worker.demo.session import run_demo

    run_demo(list(files), seconds, rate, fields)


@command
@option("--count", "How many tweets to print.", type=IntRange(min=1), default=20_000)
@option("--shift-after", "Tweets before the topics shift. Default: half.", type=IntRange(0))
@option("--hold-out", "Move every fifth label to the field 'answer'.", is_flag=True)
@option("--seed", "The same seed gives the same tweets.", default=0)
def synthetic(count: int, shift_after: int | None, hold_out: bool, seed: int) -> None:
    """Print the demo's made-up labelled tweets as JSON Lines."""
    from worker.demo.feed import held_out
    from worker.demo.synthetic import synthetic_rows
    from worker.messages.encoder import encode_messages

    for rows in synthetic_rows(count, seed, shift_after):
        messages = encode_messages(held_out(rows) if hold_out else rows, labelled=True)
        sys.stdout.buffer.write(b"\n".join(messages) + b"\n")
