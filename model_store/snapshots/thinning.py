"""Which snapshots to keep: all of the last few, then fewer with age."""

from collections.abc import Iterable

_NEWEST_KEPT = 3
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
# The first snapshot of each of the last so many periods that have one.
_PERIODS_KEPT = {10 * _MINUTE: 3, _HOUR: 3, 6 * _HOUR: 4, _DAY: 7}


def worth_keeping(times: Iterable[float]) -> set[float]:
    """At most 20 of the times, in seconds since the epoch.

    Periods are fixed on the clock, so processes that share a folder make the same choice.
    """
    newest_first = sorted(times, reverse=True)
    kept = set(newest_first[:_NEWEST_KEPT])
    for seconds, periods in _PERIODS_KEPT.items():
        first_in_period = {time // seconds: time for time in newest_first}
        kept.update(list(first_in_period.values())[:periods])
    return kept
