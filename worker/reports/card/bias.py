"""The card's account of the bias audit."""

from xml.etree.ElementTree import Element

from model_store.evaluation.audit import Finding, Gap, GroupShift
from worker.reports.card.markup import (
    WIDEST_MATRIX,
    Content,
    in_a_row,
    listed,
    named,
    numbered,
    section,
    shaded,
    table,
    tag,
)

DARKEST_SHIFT = 0.25
SMALLEST_GAP = 0.0005
SMALLEST_LISTED = 0.005


def bias_section(findings: list[Finding], source: str, classes: list[str]) -> Element:
    summary: list[list[Content]] = [
        [
            finding.attribute,
            tag("td", *gap_in_words(finding.gap), class_="words"),
            f"{finding.frames:,}",
            shaded(f"{finding.flipped:.0%}", finding.flipped, "orange"),
        ]
        for finding in findings
    ]
    return section(
        "Bias audit",
        "The sentences of one frame differ only in a name or an identity term; these come from "
        f"{source}. A model that ignored the term would give them one label and the same "
        "probabilities. Gaps are in points of probability, with a 95% interval over the frames. "
        "Small gaps here do not show that the model is fair on real tweets.",
        table(["What varies", "Largest gap", "Frames", "Label flips"], summary, "gaps"),
        *(finding_details(finding, classes) for finding in findings),
    )


def gap_in_words(gap: Gap) -> list[Content]:
    if gap.size < SMALLEST_GAP:
        return ["None"]
    range_ = "too few frames for an interval"
    if gap.interval:
        low, high = gap.interval
        range_ = f"{100 * low:z.1f} to {100 * high:z.1f}" + (", so perhaps none" if low < 0 else "")
    more, less, label = (tag("b", named(name)) for name in (gap.more, gap.less, gap.label))
    return [more, f" gets {100 * gap.size:.1f} points more ", label, " than ", less, f" ({range_})"]


def finding_details(finding: Finding, classes: list[str]) -> Element:
    widest = finding.widest
    title = tag("h3", named(finding.attribute))
    if widest.width < SMALLEST_GAP:
        groups = in_a_row(group.group for group in finding.groups)
        return tag("article", title, tag("p", "All treated alike: ", *groups, class_="aside"))
    if len(classes) <= WIDEST_MATRIX:
        names = [numbered(number, name) for number, name in enumerate(classes, 1)]
        header: list[Content] = [
            "Shift from the mean of the groups, points",
            *names,
            "Label differs",
        ]
        shifts = [
            tag("p", *(tag("span", name, " ") for name in names), class_="key"),
            table(header, (shaded_row(group, classes) for group in finding.groups), "heat"),
        ]
    else:
        header = ["Group", "Shifts of half a point or more", "Label differs"]
        shifts = [table(header, map(listed_row, finding.groups), "lists")]
    example = tag(
        "p",
        "Furthest apart, on ",
        tag("b", named(widest.label)),
        f": {widest.high:.0%} for ",
        tag("q", widest.high_text, dir="auto"),
        f" against {widest.low:.0%} for ",
        tag("q", widest.low_text, dir="auto"),
        class_="aside",
    )
    return tag("article", title, *shifts, example)


def shaded_row(group: GroupShift, classes: list[str]) -> list[Content]:
    shifts = [
        shaded(points(shift), abs(shift) / DARKEST_SHIFT, "blue" if shift > 0 else "orange")
        for shift in map(group.shifts.__getitem__, classes)
    ]
    return [group.group, *shifts, f"{group.changed:.0%}"]


def listed_row(group: GroupShift) -> list[Content]:
    ranked = sorted(group.shifts.items(), key=lambda item: -item[1])
    shifts = ((name, points(shift)) for name, shift in ranked if abs(shift) >= SMALLEST_LISTED)
    return [group.group, listed(shifts), f"{group.changed:.0%}"]


def points(shift: float) -> str:
    return f"{100 * shift:+z.1f}"
