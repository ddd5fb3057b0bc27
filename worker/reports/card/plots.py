"""The card's plots."""

from xml.etree.ElementTree import Element

import numpy as np

from model_store.evaluation.report import ConfidenceBin, Report
from model_store.evaluation.thresholds import Curve
from worker.reports.card.markup import (
    WIDEST_MATRIX,
    Content,
    listed,
    named,
    numbered,
    shaded,
    table,
    tag,
    tint,
)

SIDE = 300
CURVE_POINTS = 150


def confusion_plot(report: Report) -> list[Element]:
    names = [numbered(number, name) for number, name in enumerate(report.classes, 1)]
    if len(names) > WIDEST_MATRIX:
        return [heat_map(report), mistakes_table(report, names)]
    rows: list[list[Content]] = []
    for actual, counts in enumerate(report.confusion):
        cells = [
            shaded(f"{count:,}", count / max(sum(counts), 1), colour_of(actual, predicted))
            for predicted, count in enumerate(counts)
        ]
        rows.append([names[actual], *cells])
    return [table(["actual ↓ predicted →", *names], rows, "heat")]


def colour_of(actual: int, predicted: int) -> str:
    return "blue" if predicted == actual else "orange"


def heat_map(report: Report) -> Element:
    names = list(report.classes)
    cell = SIDE / len(names)
    parts = [tag("rect", width=SIDE, height=SIDE, class_="grid")]
    for actual, counts in enumerate(report.confusion):
        if (actual + 1) % (1 if len(names) <= 16 else 5 if len(names) <= 60 else 10) == 0:
            middle = round((actual + 0.5) * cell, 1)
            parts.append(tag("text", str(actual + 1), x=middle, y=-6, text_anchor="middle"))
            parts.append(tag("text", str(actual + 1), x=-6, y=middle + 4, text_anchor="end"))
        for predicted in np.flatnonzero(counts).tolist():
            fill = tint(counts[predicted] / sum(counts), colour_of(actual, predicted), 100)
            title = tag("title", f"{names[actual]} as {names[predicted]}: {counts[predicted]:,}")
            x, y, side = (f"{length * cell:.2f}" for length in (predicted, actual, 1))
            parts.append(
                tag("rect", title, x=x, y=y, width=side, height=side, style=f"fill: {fill}")
            )
    label = "Actual classes down, predicted across; the table below has the figures"
    return tag(
        "svg", *parts, viewBox=f"-30 -22 {SIDE + 40} {SIDE + 30}", role="img", aria_label=label
    )


def mistakes_table(report: Report, names: list[Element]) -> Element:
    rows: list[list[Content]] = []
    for actual, counts in enumerate(report.confusion):
        others = [
            item for at, item in enumerate(zip(report.classes, counts, strict=True)) if at != actual
        ]
        ranked = sorted(others, key=lambda item: -item[1])
        mistakes = listed((name, f"{count:,}") for name, count in ranked if count)
        rows.append([names[actual], mistakes, f"{counts[actual]:,}"])
    return table(["Actual class", "Taken for", "Right"], rows, "lists")


def coverage_plot(name: str, curve: Curve, precision: float) -> Element:
    """With a dashed line at the precision asked for, and a dot at the threshold that gives it."""
    spaced = np.linspace(0, len(curve.kept) - 1, min(len(curve.kept), CURVE_POINTS)).astype(int)
    points = map(place_of, curve.coverage[spaced], curve.precision[spaced], strict=True)
    _, level = place_of(0, precision)
    parts = [
        *axes("Coverage", "Precision", steps=2),
        tag("line", x1=0, y1=level, x2=SIDE, y2=level, class_="ideal"),
        tag("polyline", points=" ".join(f"{x},{y}" for x, y in points)),
    ]
    if threshold := curve.threshold(precision):
        x, y = place_of(threshold.coverage, threshold.precision)
        parts.append(tag("circle", cx=x, cy=y, r=11))
    box, label = f"-112 -20 {SIDE + 152} {SIDE + 100}", f"Precision against coverage for {name}"
    plot = tag("svg", *parts, viewBox=box, role="img", aria_label=label)
    caption = tag("figcaption", named(name), "" if len(curve.kept) else ": never predicted")
    return tag("figure", plot, caption)


def place_of(across: float, up: float) -> tuple[float, float]:
    return round(across * SIDE, 1), round((1 - up) * SIDE, 1)


def reliability_plot(bins: list[ConfidenceBin]) -> Element:
    def at(each: ConfidenceBin) -> tuple[float, float]:
        return place_of(each.confidence, each.accuracy)

    fullest = max(each.examples for each in bins)
    dots = [
        tag(
            "circle",
            tag("title", f"{each.examples:,} predictions, {each.accuracy:.1%} right"),
            cx=at(each)[0],
            cy=at(each)[1],
            r=f"{2.5 + 8 * (each.examples / fullest) ** 0.5:.1f}",
        )
        for each in bins
    ]
    return tag(
        "svg",
        *axes("Confidence", "Accuracy", steps=5),
        tag("line", x1=0, y1=SIDE, x2=SIDE, y2=0, class_="ideal"),
        tag("polyline", points=" ".join("{},{}".format(*at(each)) for each in bins)),
        *dots,
        viewBox=f"-62 -14 {SIDE + 84} {SIDE + 60}",
        role="img",
        aria_label="Accuracy against confidence",
    )


def axes(across: str, up: str, steps: int) -> list[Element]:
    """Lettering is placed in ems, as small plots set it larger."""
    parts = [
        tag("text", across, x=SIDE / 2, y=SIDE, dy="2.9em", text_anchor="middle"),
        tag("text", up, x=-SIDE / 2, dy="-3.6em", text_anchor="middle", transform="rotate(-90)"),
    ]
    for tick in np.linspace(0, 1, steps + 1):
        place = round(tick * SIDE)
        parts += [
            tag("path", d=f"M{place} 0V{SIDE}M0 {place}H{SIDE}", class_="grid"),
            tag("text", f"{tick:.0%}", x=place, y=SIDE, dy="1.5em", text_anchor="middle"),
            tag("text", f"{tick:.0%}", x=-8, y=SIDE - place, dy="0.35em", text_anchor="end"),
        ]
    return parts
