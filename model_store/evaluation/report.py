"""Count predictions against labels, in memory that does not grow with their number."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from model_store.intervals import Interval, wilson
from model_store.metrics import Margins, Scores, ratio

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Averages:
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, scores: Scores) -> Averages:
        return cls(*map(float, scores))


@dataclass(frozen=True)
class ClassScores(Averages):
    examples: int


@dataclass(frozen=True)
class ConfidenceBin:
    """The predictions whose confidence falls in one tenth of the scale."""

    examples: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Report:
    examples: int
    accuracy: float
    majority_baseline: float
    """The accuracy of always answering with the commonest label of these examples."""
    macro: Averages
    micro: Averages
    classes: dict[str, ClassScores]
    confusion: list[list[int]]
    """A row for each actual class and a column for each predicted one, ordered as `classes`."""
    calibration_error: float
    """The mean gap between confidence and accuracy over the bins, weighted by their examples."""
    reliability: list[ConfidenceBin]

    def accuracy_interval(self, risk: float = 0.05) -> Interval:
        return wilson(round(self.accuracy * self.examples), self.examples, risk)


class ReportBuilder:
    def __init__(self) -> None:
        self._confusion = np.zeros((0, 0), np.int64)
        self._bin_sums = np.zeros((3, CALIBRATION_BINS))

    def add(
        self,
        actual: NDArray[np.intp],
        predicted: NDArray[np.intp],
        confidence: NDArray[np.float64],
    ) -> None:
        self._grow(1 + int(max(actual.max(initial=-1), predicted.max(initial=-1))))
        np.add.at(self._confusion, (actual, predicted), 1)
        # Bins are closed on the right, as in scikit-learn's calibration_curve.
        bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], confidence)
        self._bin_sums += [
            np.bincount(bins, weights, CALIBRATION_BINS)
            for weights in (None, confidence, actual == predicted)
        ]

    def report(self, classes: list[str]) -> Report:
        """The scores of what was added, which must be at least one example."""
        self._grow(len(classes))
        margins = Margins.of(self._confusion)
        examples = int(margins.actual.sum())
        in_bin, confidence, right = self._bin_sums
        bins = zip(in_bin, ratio(confidence, in_bin), ratio(right, in_bin), strict=True)
        per_class = zip(classes, *margins.per_class(), margins.actual, strict=True)
        return Report(
            examples=examples,
            accuracy=float(margins.accuracy()),
            majority_baseline=int(margins.actual.max()) / examples,
            macro=Averages.of(margins.macro()),
            micro=Averages.of(margins.micro()),
            classes={
                name: ClassScores(float(precision), float(recall), float(f1), int(count))
                for name, precision, recall, f1, count in per_class
            },
            confusion=self._confusion.tolist(),
            calibration_error=float(np.abs(confidence - right).sum()) / examples,
            reliability=[
                ConfidenceBin(int(count), float(mean_confidence), float(accuracy))
                for count, mean_confidence, accuracy in bins
                if count
            ],
        )

    def _grow(self, classes: int) -> None:
        if classes > len(self._confusion):
            self._confusion = np.pad(self._confusion, (0, classes - len(self._confusion)))
