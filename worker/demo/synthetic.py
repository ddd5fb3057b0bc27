"""A made-up stream of labelled tweets whose topics shift, for trying things out.

It opens with talk of trains and cafés, then turns to gigs and films. There, much of the old
complaining ("packed", "loud") is praise, and the old praise ("quiet", "predictable") is not.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from worker.messages.rows import Rows

BATCH_ROWS = 1000
WRONG_LABELS = 0.04
"""The share of labels drawn at random, as people also slip."""
MIXED_FEELINGS = 0.25
"""The share of tweets that open with a remark of any class."""


def _phrases(text: str) -> list[str]:
    return [phrase.strip() for phrase in text.split(",")]


@dataclass(frozen=True)
class Theme:
    subjects: list[str]
    verdicts: dict[str, list[str]]
    tags: list[str]


COMMUTING = Theme(
    _phrases(
        "the morning train, the night bus, the ferry, the tram, the airport shuttle, the ride home,"
        "the station café, the ticket office, platform four, the sleeper, the new line, the queue"
    ),
    {
        "positive": _phrases(
            "was quiet, was half empty, was predictable, was over in minutes, put me to sleep,"
            "was spotless, ran on time, was not bad at all, saved my day, was lovely, felt tame"
        ),
        "negative": _phrases(
            "was packed, was so loud, was insane, left me in tears, went on for hours, was unreal,"
            "broke down again, was not on time, smelled awful, was cancelled, had me screaming"
        ),
        "neutral": _phrases(
            "has a new timetable, now takes cards, is being repainted, opens at six,"
            "is on the map, changes in May, was in the news, has moved north"
        ),
    },
    _phrases("#commute, #monday, #transit, #travel, 🚆, ☕"),
)
NIGHTS_OUT = Theme(
    _phrases(
        "the gig, the encore, the sequel, the premiere, the festival, the second act, the finale,"
        "the support band, the late show, the reunion tour, the DJ set, the remake"
    ),
    {
        "positive": _phrases(
            "was packed, was so loud, was insane, left me in tears, went on for hours, was unreal,"
            "had me screaming, absolutely slapped, was sick, gave me chills, killed it"
        ),
        "negative": _phrases(
            "was quiet, was half empty, was predictable, was over in minutes, put me to sleep,"
            "felt tame, was mid, flopped, dragged, was a cash grab, fell flat"
        ),
        "neutral": _phrases(
            "streams on Friday, is rated twelve, was filmed abroad, has two intervals,"
            "goes on sale at noon, comes with subtitles, is listed for June"
        ),
    },
    _phrases("#livemusic, #cinema, #weekend, #nowplaying, 🎸, 🍿"),
)

_OPENERS = _phrases(",,,, honestly, well, so, update:, ok, for the record, just saying:")
_CLOSERS = _phrases(",,,, today, tonight, this week, as usual, apparently, somehow")


def synthetic_rows(count: int, seed: int = 0, shift_after: int | None = None) -> Iterator[Rows]:
    """`count` labelled tweets. The topics shift halfway, unless `shift_after` says when."""
    chance = random.Random(seed)
    last_before_shift = count // 2 if shift_after is None else shift_after
    for start in range(1, count + 1, BATCH_ROWS):
        rows = Rows(range(start, min(start + BATCH_ROWS, count + 1)), [], [], [])
        for number in rows.positions:
            text, label = _tweet(COMMUTING if number <= last_before_shift else NIGHTS_OUT, chance)
            rows.ids.append(f"synthetic-{seed}:{number}")
            rows.texts.append(text)
            rows.labels.append(label)
        yield rows


def _tweet(topic: Theme, chance: random.Random) -> tuple[str, str]:
    labels = list(topic.verdicts)

    def remark(label: str) -> str:
        return f"{chance.choice(topic.subjects)} {chance.choice(topic.verdicts[label])}"

    label = chance.choice(labels)
    parts = [chance.choice(_OPENERS)]
    if chance.random() < MIXED_FEELINGS:
        parts.append(f"{remark(chance.choice(labels))}, but")
    parts += [remark(label), chance.choice(_CLOSERS), chance.choice([*topic.tags, "", "", ""])]
    if chance.random() < WRONG_LABELS:
        label = chance.choice(labels)
    return " ".join(filter(None, parts)), label
