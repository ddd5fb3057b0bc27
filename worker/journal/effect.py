"""What a rebuild would change: settings, classes, and the scores on the latest labels."""

import difflib
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from model_store.data import Outcome
from model_store.evaluation.bootstrap import Comparison, bootstrap
from model_store.labels import label_key
from model_store.model import Model
from worker.journal import history
from worker.journal.history import Numbered
from worker.journal.lineage import Origin
from worker.journal.spans import Spans
from worker.journal.survey import Survey
from worker.journal.topic import Journal

LATEST_LABELS = 5000
_ALIKE = 0.85


@dataclass(frozen=True)
class Effect:
    settings: dict[str, tuple[Any, Any]]
    """Those that change: in service, and in the candidate."""
    classes: dict[str, tuple[int | None, int | None]]
    """The examples of each class in both; None where a model has no such class."""
    scores: list[Comparison]
    """A is the candidate, and B the model in service."""
    doubts: list[str]
    """Signs of a mistyped class."""


@dataclass
class _Contender:
    model: Model
    wanted: Spans
    learned: int = 0
    answers: dict[int, tuple[str, str]] = field(default_factory=dict)
    """The class of each scored example, and the one that was predicted before it was learned."""

    def learn(self, numbered: Numbered, scored: Spans) -> None:
        examples, numbers = history.where(numbered, self.wanted.covers(numbered[1]))
        self.learned += len(examples)
        if not (is_scored := scored.covers(numbers)).any():
            self.model.learn(examples.for_model())
            return
        outcomes, predicted = self.model.test_then_train(examples.for_model())
        for row in (is_scored & (outcomes == Outcome.LEARNED) & (predicted >= 0)).nonzero()[0]:
            actual = self.model.class_of(examples.labels[row])
            self.answers[int(numbers[row])] = actual, self.model.classes[predicted[row]]


def fold_beside_serving(
    journal: Journal, survey: Survey, origin: Origin, like: Model, given: Mapping[str, Any]
) -> tuple[Model, int, Effect]:
    """The candidate, how many examples it took from the journal, and its effect.

    The model in service is folded again too, as its own scores may be those of an earlier one.
    """
    candidate, serving = contenders = [
        _Contender(
            history.base_model(journal, lineage, model.settings, model.lexicon),
            lineage.wanted(survey.cursor.seen),
        )
        for lineage, model in [(origin.lineage, like), (survey.lineage, survey.model)]
    ]
    scored, labels = (candidate.wanted & serving.wanted).last(LATEST_LABELS), set[str]()
    with ThreadPoolExecutor(len(contenders)) as threads:
        for numbered in history.examples(journal, survey.cursor):
            labels.update(numbered[0].labels)
            list(
                threads.map(partial(_Contender.learn, numbered=numbered, scored=scored), contenders)
            )
    before, after = serving.model.settings.as_dict(), like.settings.as_dict()
    old, new = _examples_by_class(serving.model), _examples_by_class(candidate.model)
    effect = Effect(
        {name: (before[name], value) for name, value in after.items() if value != before[name]},
        {name: (old.get(name), new.get(name)) for name in old | new},
        _compare(candidate, serving),
        list(_doubts(given, old, new, [*labels, *serving.model.settings.label_map])),
    )
    return candidate.model, candidate.learned, effect


def _examples_by_class(model: Model) -> dict[str, int]:
    return dict(zip(model.classes, model.table.tally.examples.tolist(), strict=True))


def _compare(candidate: _Contender, serving: _Contender) -> list[Comparison]:
    both = candidate.answers.keys() & serving.answers.keys()
    pairs = [(*candidate.answers[number], *serving.answers[number]) for number in sorted(both)]
    # Fewer classes are easier, so after a merge both models are judged on the merged ones.
    pairings = {(old, new) for new, _, old, _ in pairs}
    merged = dict(pairings) if len(dict(pairings)) == len(pairings) else {}
    columns: dict[str, int] = {}

    def column(name: str) -> int:
        return columns.setdefault(name, len(columns))

    outcomes = Counter(
        (column(a), column(b), column(merged.get(c, c)), column(merged.get(d, d)))
        for a, b, c, d in pairs
    )
    return [bootstrap(outcomes, "accuracy"), bootstrap(outcomes, "macro-f1")] if pairs else []


def _doubts(
    given: Mapping[str, Any], old: dict[str, int], new: dict[str, int], labels: list[str]
) -> Iterator[str]:
    known = set(map(label_key, [*old, *labels]))
    for name, target in given.get("label_map", {}).items():
        if label_key(name) not in known:
            yield f"--label-map names {name!r}, which is not among {', '.join(old)}"
        elif label_key(target) not in known:
            others = [each for each in new if each in old and not each[-1].isdigit()]
            for close in difflib.get_close_matches(target, others, 1, _ALIKE):
                yield f"--label-map makes a new class {target!r} beside {close!r}"
    lost = [name for name in old if old[name] and label_key(name) not in map(label_key, new)]
    if "classes" in given and lost:
        for name in new:
            if not new[name] and label_key(name) not in known:
                yield f"--classes names {name!r}, which has no example, and drops {', '.join(lost)}"
