"""Score a model on a stream of labelled examples, overall and group by group."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from model_store.data import Examples
from model_store.errors import TallybirdError
from model_store.evaluation.report import Report, ReportBuilder
from model_store.evaluation.thresholds import Curve, CurveBuilder, Threshold
from model_store.labels import label_key
from model_store.limits import MAX_CLASSES
from model_store.model import Model
from model_store.parallel import predict_ahead

MAX_GROUPS = 1_000
NO_GROUP = "(none)"
FURTHER_GROUPS = "(the rest)"


@dataclass(frozen=True)
class Evaluation:
    overall: Report
    groups: dict[str, Report]
    """Largest first; empty unless the examples came with groups."""
    unlearned_classes: list[str]
    """Labels that the model never learned. Their examples count as mistakes."""
    learned: int
    """How many of the examples the model is known to have learned."""
    curves: dict[str, Curve]
    """Precision against coverage, for each class that the model can predict."""

    def thresholds(self, precision: float) -> dict[str, Threshold | None]:
        return {name: curve.threshold(precision) for name, curve in self.curves.items()}

    def weak_groups(self) -> list[str]:
        """Those less accurate than the whole by more than the luck of so many groups explains."""
        risk = 0.05 / max(len(self.groups), 1)
        highest = {name: report.accuracy_interval(risk)[1] for name, report in self.groups.items()}
        weak = [name for name in highest if highest[name] < self.overall.accuracy]
        return sorted(weak, key=highest.__getitem__)


def evaluate(model: Model, batches: Iterable[Examples]) -> Evaluation:
    """The model must have learned something, and `batches` must hold at least one example."""
    classes = ClassNumbers(model)
    overall, curves = ReportBuilder(), CurveBuilder(len(model.classes))
    by_group: defaultdict[str, ReportBuilder] = defaultdict(ReportBuilder)
    learned = 0
    for batch, predictions in predict_ahead(model, batches):
        learned += int(model.has_learned(batch).sum())
        actual, predicted = classes.of(batch.labels), predictions.best
        confidence = predictions.probabilities[np.arange(len(predicted)), predicted]
        overall.add(actual, predicted, confidence)
        curves.add(actual, predicted, confidence)
        for group, rows in rows_by_group(batch.groups or ()).items():
            name = group if group in by_group or len(by_group) < MAX_GROUPS else FURTHER_GROUPS
            by_group[name].add(actual[rows], predicted[rows], confidence[rows])
    reports = {group: tally.report(classes.names) for group, tally in by_group.items()}
    largest_first = sorted(reports.items(), key=lambda item: (-item[1].examples, item[0]))
    report = overall.report(classes.names)
    by_class = {
        name: curves.curve(column, report.classes[name].examples)
        for column, name in enumerate(model.classes)
    }
    return Evaluation(report, dict(largest_first), classes.unlearned, learned, by_class)


def rows_by_group(groups: Sequence[str | None]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, group in enumerate(groups):
        rows[group or NO_GROUP].append(row)
    return rows


class ClassNumbers:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.names = list(model.classes)
        self._numbers = {label_key(name): number for number, name in enumerate(self.names)}

    @property
    def unlearned(self) -> list[str]:
        """The classes met so far that the model can never predict."""
        return self.names[len(self._model.classes) :]

    def of(self, labels: Sequence[str]) -> NDArray[np.intp]:
        numbers = {label: self._number(label) for label in dict.fromkeys(labels)}
        return np.fromiter(map(numbers.__getitem__, labels), np.intp, len(labels))

    def _number(self, label: str) -> int:
        name = self._model.class_of(label)
        number = self._numbers.setdefault(label_key(name), len(self.names))
        if number == len(self.names):
            self.names.append(name)
        if len(self.unlearned) > MAX_CLASSES:
            raise TallybirdError(
                f"More than {MAX_CLASSES} of these labels are unknown to the model, such as "
                f"{name!r}; name the right column with --label-field."
            )
        return number
