"""Recognises the text, label and id among a file's column names."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from worker.files.input_file import FileError
from worker.messages.fields import Fields, VerdictFields

logger = logging.getLogger(__name__)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W_A-Z]+")
_LONGEST_NAME = 40
# Before "text" or "label", these leave the meaning alone. Others, as in link_flair_text or
# predicted_label, may make it something else.
_NEUTRAL_WORDS = {
    *("raw", "original", "orig", "clean", "cleaned", "processed", "preprocessed", "full", "input"),
    *("true", "gold", "actual", "correct", "final", "human", "manual", "overall", "binary"),
    *("text", "tweet", "twitter", "status", "post", "comment", "review", "message", "body"),
    *("news", "article", "document", "doc", "email", "sms", "feedback", "sentence", "content"),
    *("sentiment", "emotion", "class", "category", "polarity", "topic", "intent", "stance"),
}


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
    way_out: str = ""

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

    def choose(self, names: Sequence[str], given: str | None, no_other: bool = False) -> str | None:
        """The one column in this role, if there is any. `no_other` could have the role."""
        found = self.candidates(names, given)
        if found and not given and not self.usual_among(found):
            sure = [name for name in found if _NEUTRAL_WORDS.issuperset(_words(name)[:-1])]
            if not sure and not no_other:
                raise FileError(
                    f"{found[0]!r} may or may not be the {self.name}; name the right one among "
                    f"{listed(names)} with {self.option}{self.way_out}"
                )
            found = sure or found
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
    way_out=" (if there is none, `send` takes --unlabelled)",
)
ID = Role("id", usual=("id", "idstr", "tweetid", "statusid", "postid", "messageid", "textid"))


def roles_among(names: Sequence[str], fields: Fields) -> list[list[str]]:
    """The candidates for the text, the label and the id."""
    given = ((TEXT, fields.text_field), (LABEL, fields.label_field), (ID, fields.id_field))
    return [role.candidates(names, name) for role, name in given]


def no_header(names: Sequence[str], fields: Fields) -> FileError:
    """For a table that lacks the one column which it cannot do without."""
    if isinstance(fields, VerdictFields):
        return ID.missing(names, fields.id_field)
    return TEXT.missing(names, fields.text_field)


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

    def choose(self, names: Sequence[str], label_lists: Sequence[str] = ()) -> Fields:
        """The fields as this file spells them; None for those that it lacks."""
        given = self.fields
        if isinstance(given, VerdictFields):
            label, identity = self.label_among(names, label_lists), ID.choose(names, given.id_field)
            return replace(given, text_field=None, label_field=label, id_field=identity)
        return replace(
            given,
            text_field=TEXT.choose(names, given.text_field, self._all_have_roles(names)),
            label_field=None if self.ignore_labels else self.label_among(names, label_lists),
            id_field=ID.choose(names, given.id_field),
        )

    def label_among(self, names: Sequence[str], label_lists: Sequence[str]) -> str | None:
        """`label_lists` are further keys, which are known to hold labels."""
        role = replace(LABEL, usual=(*LABEL.usual, *label_lists))
        keys = [*names, *(key for key in label_lists if key not in names)]
        return role.choose(keys, self.fields.label_field, self._all_have_roles(names))

    def _all_have_roles(self, names: Sequence[str]) -> bool:
        return set(filter(None, names)) <= set(chain(*roles_among(names, self.fields)))

    def announce(self, chosen: Fields, where: str = "") -> None:
        roles = {"text": chosen.text_field, "label": chosen.label_field, "id": chosen.id_field}
        choices = [f"{role} from {name!r}" for role, name in roles.items() if name]
        logger.info("%s: %s%s", self.file, ", ".join(choices) or "read as messages", where)
