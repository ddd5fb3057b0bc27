"""Recognises the text, label and id among a file's column names."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from worker.files.input_file import FileError
from worker.messages.fields import Fields

logger = logging.getLogger(__name__)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
_LONGEST_NAME = 40


def _words(name: str) -> list[str]:
    """`OriginalTweet`, `original_tweet` and `Original tweet` have the same words."""
    return [word.casefold() for word in _WORD.findall(name)] if len(name) <= _LONGEST_NAME else []


@dataclass(frozen=True)
class Role:
    """What a column is for, and the names it goes by."""

    name: str
    usual: tuple[str, ...]
    """Whole names, with no case, spaces or underscores."""
    endings: tuple[str, ...] = ()
    """Last words, as in `airline_sentiment`; they count only where no usual name is present."""

    @property
    def option(self) -> str:
        return f"--{self.name}-field"

    def usual_among(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if "".join(_words(name)) in self.usual]

    def candidates(self, names: Sequence[str], given: str | None) -> list[str]:
        if given:
            return named(names, given)
        return self.usual_among(names) or [
            name for name in names if any(word in self.endings for word in _words(name)[-1:])
        ]

    def choose(self, names: Sequence[str], given: str | None) -> str | None:
        """The one column in this role, if there is any."""
        found = self.candidates(names, given)
        if self is ID and len(found) > 1:
            found = named(found, "id_str") or found
        if len(found) > 1:
            cure = "rename one" if found[0] == found[1] else f"choose one with {self.option}"
            raise FileError(
                f"{' and '.join(map(repr, found))} could each be the {self.name}; {cure}"
            )
        return found[0] if found else None

    def missing(self, names: Sequence[str], given: str | None) -> FileError:
        if given:
            return no_such_column(names, given, self.option)
        return FileError(f"no {self.name} column among {listed(names)}; name it with {self.option}")


TEXT = Role(
    "text",
    usual=(
        *("text", "fulltext", "tweet", "tweets", "tweettext", "originaltweet", "sentimenttext"),
        *("content", "message", "body", "sentence", "review", "comment", "post"),
    ),
    endings=("text", "texts", "tweet", "content"),
)
LABEL = Role(
    "label",
    usual=(
        *("label", "labels", "sentiment", "airlinesentiment", "class", "category"),
        *("target", "polarity", "emotion"),
    ),
    endings=("label", "sentiment", "class", "category", "polarity", "emotion"),
)
ID = Role("id", usual=("id", "idstr", "tweetid", "statusid", "postid", "messageid", "textid"))


def named(names: Sequence[str], wanted: str) -> list[str]:
    """The columns called `wanted`, exactly if any is, else apart from letter case."""
    exact = [name for name in names if name == wanted]
    return exact or [name for name in names if name.casefold() == wanted.strip().casefold()]


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:_LONGEST_NAME]) for name in names[:30])
    return f"{shown}..." if len(names) > 30 else shown or "no columns"


def no_such_column(names: Sequence[str], wanted: str, option: str) -> FileError:
    return FileError(f"no column {wanted!r} among {listed(names)}; correct {option}")


@dataclass(frozen=True)
class Request:
    """What a command wants of one file."""

    file: str
    fields: Fields
    need_labels: bool
    ignore_labels: bool

    def choose(self, names: Sequence[str]) -> Fields:
        """The fields as this file spells them; None for those that it lacks."""
        given = self.fields
        return replace(
            given,
            text_field=TEXT.choose(names, given.text_field),
            label_field=None if self.ignore_labels else LABEL.choose(names, given.label_field),
            id_field=ID.choose(names, given.id_field),
        )

    def announce(self, chosen: Fields, where: str = "") -> None:
        roles = {"text": chosen.text_field, "label": chosen.label_field, "id": chosen.id_field}
        choices = [f"{role} from {name!r}" for role, name in roles.items() if name]
        logger.info("%s: %s%s", self.file, ", ".join(choices) or "read as messages", where)
