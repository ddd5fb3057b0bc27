"""The commands for trying Tallybird out."""

import sys
from pathlib import Path
from typing import Annotated

from click import FloatRange, IntRange

from worker.messages.fields import Fields


def demo(
    files: list[Path] | None = None,
    /,
    *,
    fields: Fields,
    seconds: Annotated[float, "How long to play.", FloatRange(1, 10**6)] = 60,
    rate: Annotated[float, "Messages a second.", FloatRange(1, 10**6)] = 1000,
) -> None:
    """Run a broker, a worker and a feeder, with live results.

    Plays the FILES, or else a synthetic stream whose topics shift halfway. Every fifth row goes
    without its label, to be classified. It uses free ports and leaves nothing behind.
    """
    from worker.demo.session import run_demo

    run_demo(files or [], seconds, rate, fields)


def synthetic(
    count: Annotated[int, "How many tweets to print.", IntRange(min=1)] = 20_000,
    shift_after: Annotated[
        int | None, "Tweets before the topics shift. Default: half.", IntRange(min=0)
    ] = None,
    hold_out: Annotated[bool, "Move every fifth label to the field 'answer'."] = False,
    seed: Annotated[int, "The same seed gives the same tweets."] = 0,
) -> None:
    """Print the demo's made-up labelled tweets as JSON Lines."""
    from worker.demo.feed import held_out
    from worker.demo.synthetic import synthetic_rows
    from worker.messages.encoder import encode_messages

    for rows in synthetic_rows(count, seed, shift_after):
        messages = encode_messages(held_out(rows) if hold_out else rows, labelled=True)
        sys.stdout.buffer.write(b"\n".join(messages) + b"\n")
