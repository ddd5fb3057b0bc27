"""The model's settings, declared once. A preset is only a bundle of them."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args

from model_store.errors import TallybirdError
from model_store.labels import is_label, label_key
from model_store.limits import MAX_CLASSES, MAX_LABEL_CHARACTERS

Preset = Literal["standard", "plain", "classic"]
Tokeniser = Literal["tweet", "classic"]
Scoring = Literal["votes", "textbook"]

_PLAIN = {"scoring": "textbook", "binary": False, "negation": False, "lexicon": "none"}
_PRESETS: dict[str, dict[str, Any]] = {
    "standard": {},
    "plain": _PLAIN,
    "classic": _PLAIN | {"tokeniser": "classic", "min_count": 10},
}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How texts are counted and scored. The defaults are those of the standard preset."""

    preset: Annotated[Preset, "The bundle that gives the other settings their defaults."] = (
        "standard"
    )
    tokeniser: Annotated[
        Tokeniser, "tweet keeps any script, emoji and hashtags; classic keeps ASCII letters only."
    ] = "tweet"
    scoring: Annotated[
        Scoring,
        "votes combines words, pairs and pieces; textbook is multinomial Naive Bayes on words.",
    ] = "votes"
    alpha: Annotated[
        float, "Smoothing: the count that is added to every feature in every class."
    ] = 1.0
    binary: Annotated[bool, "Count a feature once per tweet."] = True
    negation: Annotated[
        bool, "Mark each word after not, no, never or n't with NOT_, up to the next punctuation."
    ] = True
    min_count: Annotated[
        int, "Features seen fewer times are counted, but not used for scoring."
    ] = 1
    label_map: Annotated[
        Mapping[str, str], "Labels to rename or merge, each with the class that it counts as."
    ] = field(default_factory=dict)
    lexicon: Annotated[
        str, "vader, none, or a file with one word a line, each with an optional weight."
    ] = "vader"
    classes: Annotated[tuple[str, ...], "The allowed labels, in display order. Default: any."] = ()
    half_life: Annotated[
        int, "Halve every count each time this many examples have been learned. 0 never forgets."
    ] = 0
    max_features: Annotated[int, "The vocabulary cap. On reaching it the rarest features go."] = (
        2_000_000
    )

    encoder: Annotated[
        str,
        "none, or a pretrained sentence encoder: its name on Hugging Face, or its folder. "
        "Needs the encoder extra.",
        {"metavar": "NAME_OR_FOLDER"},
    ] = "none"
    describe: Annotated[
        Mapping[str, str],
        "What a class means, for the encoder. Default: its name.",
        {"metavar": "CLASS=TEXT", "free_text": True},
    ] = field(default_factory=dict)

    @classmethod
    def from_preset(cls, **given: Any) -> Self:
        """The preset that `given` names (standard by default), with the rest of `given` on top."""
        names = [setting.name for setting in fields(cls)]
        if unknown := sorted(given.keys() - names):
            raise TallybirdError(f"There is no setting {unknown[0]}; use {', '.join(names)}.")
        return cls(**_PRESETS.get(given.get("preset", ""), {}) | given)

    def __post_init__(self) -> None:
        for name, kind in [("preset", Preset), ("tokeniser", Tokeniser), ("scoring", Scoring)]:
            choices = get_args(kind)
            self._check(name, getattr(self, name) in choices, f"one of {', '.join(choices)}")
        for name in ("binary", "negation"):
            self._check(name, isinstance(getattr(self, name), bool), "true or false")
        is_number = isinstance(self.alpha, int | float)
        self._check("alpha", is_number and 1e-6 <= self.alpha <= 1e6, "from 1e-6 to 1e6")
        self._check(
            "min_count", _is_between(self.min_count, 1, 10**6), "a whole number from 1 to a million"
        )
        forgets = _is_between(self.half_life, 100, 10**12)
        self._check("half_life", forgets or self.half_life == 0, "0 or a whole number from 100")
        is_sized = _is_between(self.max_features, 100, 16_000_000)
        self._check("max_features", is_sized, "a whole number from 100 to 16,000,000")
        self._check("lexicon", isinstance(self.lexicon, str), "vader, none or a file's name")
        self._check_labels()
        self._check_encoder()

    def _check_labels(self) -> None:
        labels = f"labels of 1 to {MAX_LABEL_CHARACTERS} characters"
        is_list = isinstance(self.classes, list | tuple) and all(map(is_label, self.classes))
        self._check("classes", is_list, f"a list of {labels}")
        distinct = len(set(map(label_key, self.classes)))
        is_set = distinct == len(self.classes) <= MAX_CLASSES
        self._check("classes", is_set, f"at most {MAX_CLASSES} different labels")
        is_map = isinstance(self.label_map, Mapping) and all(
            map(is_label, [*self.label_map, *self.label_map.values()])
        )
        self._check("label_map", is_map, f"pairs of {labels}")
        is_clear = all(self.mapped(old) == new.strip() for old, new in self.label_map.items())
        self._check("label_map", is_clear, "one class for each label, whatever its letter case")
        object.__setattr__(self, "classes", tuple(name.strip() for name in self.classes))
        object.__setattr__(self, "label_map", dict(self.label_map))

    def _check_encoder(self) -> None:
        is_named = isinstance(self.encoder, str) and bool(self.encoder.strip())
        self._check("encoder", is_named, "none, a model's name or a folder")
        is_used = self.scoring == "votes" or not self.has_encoder
        self._check("encoder", is_used, "none under textbook scoring")
        is_map = isinstance(self.describe, Mapping) and all(
            is_label(name) and isinstance(text, str) and text.strip()
            for name, text in self.describe.items()
        )
        self._check("describe", is_map, "pairs of a class and a text")
        self._check("describe", all(map(self.admits, self.describe)), "about the allowed classes")
        object.__setattr__(self, "describe", dict(self.describe))
        # The model will be opened from other working directories too.
        if self.has_encoder and os.path.isdir(folder := os.path.expanduser(self.encoder)):
            object.__setattr__(self, "encoder", os.path.abspath(folder))

    def _check(self, name: str, holds: bool, what: str) -> None:
        if not holds:
            raise TallybirdError(f"The setting {name} must be {what}, not {getattr(self, name)!r}.")

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"classes": list(self.classes)}

    def differences(self, given: Mapping[str, Any]) -> list[str]:
        """One phrase for each setting in `given` that has another value here."""
        asked = self.from_preset(**given)
        return [
            f"{name} is {getattr(self, name)!r}, not {getattr(asked, name)!r}"
            for name in given
            if getattr(self, name) != getattr(asked, name)
        ]

    def require(self, given: Mapping[str, Any], owner: str) -> None:
        if differences := self.differences(given):
            raise TallybirdError(
                f"{owner} has other settings: {'; '.join(differences)}. "
                "Leave those options out, or learn a new model in another --store."
            )

    def mapped(self, label: str) -> str:
        """The label after the label map, without outer spaces."""
        return self._renames.get(label_key(label), label).strip()

    def admits(self, label: str) -> bool:
        return not self.classes or label_key(self.mapped(label)) in self._allowed

    @property
    def has_encoder(self) -> bool:
        return self.encoder != "none"

    def description_of(self, name: str) -> str:
        described = {label_key(self.mapped(label)): text for label, text in self.describe.items()}
        return described.get(label_key(name), name.replace("_", " "))

    def learns_like(self, other: Settings) -> bool:
        """Whether the same texts are counted alike under both settings, whatever their labels."""
        return self._learning == other._learning

    def new_name(self, name: str, before: Settings) -> str:
        """What a class that was counted under `before` is called here. A split is a ValueError."""
        labels = (name, *before.label_map)
        own = [label for label in labels if label_key(before.mapped(label)) == label_key(name)]
        names = list(map(self.mapped, own)) or [name]
        if len(set(map(label_key, names))) > 1:
            raise ValueError(f"the class {name} would be split")
        return names[0]

    @cached_property
    def _renames(self) -> dict[str, str]:
        return {label_key(label): name for label, name in self.label_map.items()}

    @cached_property
    def _allowed(self) -> frozenset[str]:
        return frozenset(map(label_key, self.classes))

    @property
    def _learning(self) -> dict[str, Any]:
        # The layer that combines votes fits only the smoothing and minimum count it was fitted for.
        free = {"preset", "label_map", "classes", "describe"}
        if self.scoring == "textbook":
            free |= {"alpha", "min_count"}
        return {name: value for name, value in self.as_dict().items() if name not in free}


def _is_between(value: object, lowest: int, highest: int) -> bool:
    return isinstance(value, int) and lowest <= value <= highest
