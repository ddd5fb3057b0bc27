"""`map` over a whole batch, where a few items may fail."""

from collections.abc import Callable, Sequence
from typing import Any


def map_past_failures(
    function: Callable[[Any], Any],
    items: Sequence[Any],
    failures: tuple[type[Exception], ...],
    blank: object,
) -> tuple[list[Any], list[int]]:
    """A result for each item, tried once, and the positions that failed and got `blank`."""
    results: list[Any] = []
    failed: list[int] = []
    remaining = map(function, items)
    while len(results) < len(items):
        try:
            results.extend(remaining)
        except failures:
            # The results so far are in the list, and `remaining` resumes after the failure.
            failed.append(len(results))
            results.append(blank)
    return results, failed
