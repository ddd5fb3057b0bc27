"""Scores and settings as a reader would like them, for the card and the terminal alike."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from model_store.evaluation.report import Averages, Report
from model_store.evaluation.thresholds import Threshold
from model_store.intervals import Interval


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def class_table(report: Report, decimals: int) -> Grid:
    def row(name: str, scores: Averages, examples: int) -> list[str]:
        ratios = (scores.precision, scores.recall, scores.f1)
        return [name, *(f"{ratio:.{decimals}%}" for ratio in ratios), f"{examples:,}"]

    rows = [row(name, scores, scores.examples) for name, scores in report.classes.items()]
    rows.append(row("Macro average", report.macro, report.examples))
    rows.append(row("Micro average", report.micro, report.examples))
    return Grid(["Class", "Precision", "Recall", "F1", "Examples"], rows)


def group_table(groups: Mapping[str, Report], field: str) -> Grid:
    def row(name: str, report: Report) -> list[str]:
        ratios = (report.majority_baseline, report.macro.f1)
        accuracy = [f"{report.accuracy:.1%}", between(report.accuracy_interval())]
        others = [*(f"{ratio:.1%}" for ratio in ratios), f"{report.calibration_error:.3f}"]
        return [name, f"{report.examples:,}", *accuracy, *others]

    header = [
        field,
        "Examples",
        "Accuracy",
        "95% interval",
        "Majority",
        "Macro F1",
        "Calibration error",
    ]
    return Grid(header, [row(name, report) for name, report in groups.items()])


def threshold_table(thresholds: Mapping[str, Threshold | None]) -> Grid:
    def cells(found: Threshold | None) -> list[str]:
        if found is None:
            return ["none", *"––––"]
        precision = [f"{found.precision:.1%}", between(found.interval)]
        return [str(found.confidence), *precision, f"{found.coverage:.1%}", f"{found.recall:.1%}"]

    header = ["Class", "Lowest confidence", "Precision", "95% interval", "Coverage", "Recall"]
    return Grid(header, [[name, *cells(found)] for name, found in thresholds.items()])


def between(interval: Interval) -> str:
    """Rounded outwards, so that it never claims more than is known."""
    return f"{math.floor(100 * interval[0])}–{math.ceil(100 * interval[1])}%"


def settings_in_words(settings: Mapping[str, Any]) -> dict[str, str]:
    """Keyed by the names of their options."""
    return {name.replace("_", "-"): in_words(value) for name, value in settings.items()}


def in_words(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case dict():
            return ", ".join(f"{old}={new}" for old, new in value.items()) or "none"
        case list():
            return ", ".join(value) or "any"
        case int():
            return f"{value:,}"
    return str(value)
