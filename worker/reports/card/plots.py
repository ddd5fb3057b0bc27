"""The card's two plots."""

from xml.etree.ElementTree import Element

from model_store.evaluation.report import ConfidenceBin, Report
from worker.reports.card.markup import Content, shaded, table, tag

SIDE = 300
TICKS = (0, 0.2, 0.4, 0.6, 0.8, 1)


def confusion_plot(report: Report) -> Element:
    rows: list[list[Content]] = []
    for actual, (name, counts) in enumerate(zip(report.classes, report.confusion, strict=True)):
        total = max(sum(counts), 1)
        cells = [
            shaded(f"{count:,}", count / total, "blue" if predicted == actual else "orange")
            for predicted, count in enumerate(counts)
        ]
        rows.append([name, *cells])
    return table(["actual ↓ predicted →", *report.classes], rows, "heat")


def reliability_plot(bins: list[ConfidenceBin]) -> Element:
    def at(each: ConfidenceBin) -> tuple[float, float]:
        return round(each.confidence * SIDE, 1), round((1 - each.accuracy) * SIDE, 1)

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
        *axes("Confidence", "Accuracy"),
        tag("line", x1=0, y1=SIDE, x2=SIDE, y2=0, class_="ideal"),
        tag("polyline", points=" ".join("{},{}".format(*at(each)) for each in bins)),
        *dots,
        viewBox=f"-58 -14 {SIDE + 80} {SIDE + 60}",
        role="img",
        aria_label="Accuracy against confidence",
    )


def axes(across: str, up: str) -> list[Element]:
    parts = [
        tag("text", across, x=SIDE / 2, y=SIDE + 40, text_anchor="middle"),
        tag("text", up, x=-SIDE / 2, y=-46, text_anchor="middle", transform="rotate(-90)"),
    ]
    for tick in TICKS:
        place = round(tick * SIDE)
        parts += [
            tag("path", d=f"M{place} 0V{SIDE}M0 {place}H{SIDE}", class_="grid"),
            tag("text", f"{tick:.0%}", x=place, y=SIDE + 20, text_anchor="middle"),
            tag("text", f"{tick:.0%}", x=-8, y=SIDE - place + 4, text_anchor="end"),
        ]
    return parts
