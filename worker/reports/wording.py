"""Scores and settings as a reader would like them, for the card and the terminal alike."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from model_store.evaluation.report import Averages, Report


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


def group_table(groups: Mapping[str, Report]) -> Grid:
    def row(name: str, report: Report) -> list[str]:
        ratios = (report.accuracy, report.majority_baseline, report.macro.f1)
        shares = (f"{ratio:.1%}" for ratio in ratios)
        return [name, f"{report.examples:,}", *shares, f"{report.calibration_error:.3f}"]

    header = ["Group", "Examples", "Accuracy", "Majority", "Macro F1", "Calibration error"]
    return Grid(header, [row(name, report) for name, report in groups.items()])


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
