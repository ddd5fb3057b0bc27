"""Show an evaluation, or a comparison of two models."""

from pathlib import Path

from rich.text import Text

from model_store.evaluation.bootstrap import FEWEST_EXAMPLES, Comparison
from model_store.evaluation.evaluator import Evaluation
from model_store.evaluation.report import Report
from worker.reports.tables import Cell, facts, show, styled, table
from worker.reports.wording import class_table, group_table, threshold_table

WIDEST_CONFUSION = 12
COMMONEST_MISTAKES = 15


def show_evaluation(evaluation: Evaluation, field: str, precision: float | None) -> None:
    report = evaluation.overall
    headline = [
        ["Examples", f"{report.examples:,}"],
        ["Already learned", f"{evaluation.learned:,}, as far as ids tell"],
        ["Accuracy", f"{report.accuracy:.3%} (majority class: {report.majority_baseline:.3%})"],
        ["Macro F1", f"{report.macro.f1:.3%}"],
        ["Calibration error", f"{report.calibration_error:.3f}"],
    ]
    fits = len(report.classes) <= WIDEST_CONFUSION
    blocks = [
        facts(headline),
        table(*class_table(report, decimals=3)),
        confusion(report) if fits else commonest_mistakes(report),
    ]
    if evaluation.groups:
        blocks.append(table(*group_table(evaluation.groups, field)))
    if weak := ", ".join(evaluation.weak_groups()):
        blocks.append(styled(f"Less accurate than the whole, beyond chance: {weak}", "yellow"))
    if precision:
        blocks.append(styled(f"Thresholds for a precision of {100 * precision:g}%", "bold"))
        blocks.append(table(*threshold_table(evaluation.thresholds(precision))))
    if never := ", ".join(evaluation.unlearned_classes):
        blocks.append(styled(f"Never learned, so always missed: {never}", "yellow"))
    show(*blocks)


def confusion(report: Report) -> Text:
    numbers = [str(number + 1) for number in range(len(report.classes))]
    rows: list[list[Cell]] = [
        [
            f"{numbers[actual]} {name}",
            *(
                styled(f"{count:,}", "green" if predicted == actual else "")
                for predicted, count in enumerate(report.confusion[actual])
            ),
        ]
        for actual, name in enumerate(report.classes)
    ]
    return table(["Actual \\ predicted", *numbers], rows)


def commonest_mistakes(report: Report) -> Text:
    mistakes = [
        (count, f"{actual} taken for {predicted}")
        for actual, counts in zip(report.classes, report.confusion, strict=True)
        for predicted, count in zip(report.classes, counts, strict=True)
        if count and actual != predicted
    ]
    commonest = sorted(mistakes, reverse=True)[:COMMONEST_MISTAKES]
    return table(["Commonest mistakes", "Examples"], ([what, f"{n:,}"] for n, what in commonest))


def show_comparison(comparison: Comparison, a: Path, b: Path, learned: list[int]) -> None:
    def p(share: float) -> str:
        return f"{share:.4f}" if share else f"below {1 / comparison.resamples:g}"

    low, high = (f"{100 * end:+.2f}" for end in comparison.interval)
    rows = [
        ["Metric", f"{comparison.metric} on {comparison.examples:,} examples"],
        ["Already learned", f"{learned[0]:,} by A and {learned[1]:,} by B, as far as ids tell"],
        ["A", f"{comparison.a:.2%}  {a}"],
        ["B", f"{comparison.b:.2%}  {b}"],
        ["A minus B", f"{100 * comparison.difference:+.2f} points, 95% interval {low} to {high}"],
        ["p, A is better", p(comparison.p_value)],
        ["p, they differ", p(comparison.p_value_two_sided)],
    ]
    show(facts(rows), styled(verdict(comparison), "bold"))


def verdict(comparison: Comparison) -> str:
    if comparison.better:
        return f"{comparison.better} is better, at the 5% level."
    if comparison.examples < FEWEST_EXAMPLES:
        return f"A verdict needs at least {FEWEST_EXAMPLES} examples."
    return "No significant difference, at the 5% level."
