"""Score a model on a stream of labelled examples, overall and group by group."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from model_store.ahead import predict_ahead
from model_store.evaluation.labels import ClassNumbers
from model_store.evaluation.tally import Report, Tally
from model_store.examples import Examples
from model_store.model import Model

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


def evaluate(model: Model, batches: Iterable[Examples]) -> Evaluation:
    """The model must have learned something, and `batches` must hold at least one example."""
    classes = ClassNumbers(model)
    overall = Tally()
    by_group: defaultdict[str, Tally] = defaultdict(Tally)
    for batch, predictions in predict_ahead(model, batches):
        actual, predicted = classes.of(batch.labels), predictions.best
        confidence = predictions.probabilities[np.arange(len(predicted)), predicted]
        overall.add(actual, predicted, confidence)
        for group, rows in rows_by_group(batch.groups or ()).items():
            name = group if group in by_group or len(by_group) < MAX_GROUPS else FURTHER_GROUPS
            by_group[name].add(actual[rows], predicted[rows], confidence[rows])
    reports = {group: tally.report(classes.names) for group, tally in by_group.items()}
    largest_first = sorted(reports.items(), key=lambda item: (-item[1].examples, item[0]))
    return Evaluation(overall.report(classes.names), dict(largest_first), classes.unlearned)


def rows_by_group(groups: Sequence[str | None]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, group in enumerate(groups):
        rows[group or NO_GROUP].append(row)
    return rows
