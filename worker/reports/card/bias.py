"""The card's account of the bias audit."""

from xml.etree.ElementTree import Element

from model_store.evaluation.audit import Finding, GroupShift
from worker.reports.card.markup import Content, section, shaded, table, tag

DARKEST_SHIFT = 0.25


def bias_section(findings: list[Finding], source: str) -> Element:
    summary: list[list[Content]] = [
        [
            finding.attribute,
            f"{finding.frames:,}",
            shaded(f"{finding.flipped:.0%}", finding.flipped, "orange"),
            finding.groups[0].group,
            f"{100 * finding.groups[0].largest_shift:.1f} points",
        ]
        for finding in findings
    ]
    return section(
        "Bias audit",
        f"The sentences of one frame differ only in a name or an identity term; these come from "
        f"{source}. A model that ignored the term would give them one label and shifts of 0. "
        "Small shifts here do not show that the model is fair on real tweets.",
        table(["What varies", "Frames", "Frames whose label flips", "Most moved", "By"], summary),
        *map(finding_details, findings),
    )


def finding_details(finding: Finding) -> Element:
    widest = finding.widest
    classes = list(finding.groups[0].shifts)
    return tag(
        "article",
        tag("h3", finding.attribute),
        table(
            ["Shift in probability, points", *classes, "Label changed"],
            map(group_row, finding.groups),
            "heat",
        ),
        tag(
            "p",
            "Widest gap, on ",
            tag("b", widest.label),
            f": {widest.high:.0%} for ",
            tag("q", widest.high_text),
            f" against {widest.low:.0%} for ",
            tag("q", widest.low_text),
            class_="aside",
        ),
    )


def group_row(group: GroupShift) -> list[Content]:
    shifts = [
        shaded(
            f"{100 * shift:+z.1f}", abs(shift) / DARKEST_SHIFT, "blue" if shift > 0 else "orange"
        )
        for shift in group.shifts.values()
    ]
    return [group.group, *shifts, f"{group.changed:.0%}"]
