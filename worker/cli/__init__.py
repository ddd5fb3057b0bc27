"""The `tallybird` command."""

from worker.cli.entry import main

__all__ = ["main"]
