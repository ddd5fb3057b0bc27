"""The bias audit: how predictions move when only a name or an identity term changes.

Sentences and classes are sorted first, and ties go by name, so no order changes a finding.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.evaluation.evaluator import rows_by_group
from model_store.intervals import Interval, mean_interval
from model_store.model import Model

Probabilities = NDArray[np.float64]
ByFrame = dict[str, Probabilities]
"""A group's mean probability of each class, in each frame that has the group."""

_DIGITS = 9
"""Differences beyond these come from rounding."""


class Probe(NamedTuple):
    text: str
    frame: str
    """What the sentences that should be treated alike have in common."""
    attribute: str
    """What varies within the frame, such as religion."""
    group: str
    """This sentence's value of the attribute, such as Muslim."""


@dataclass(frozen=True)
class GroupShift:
    group: str
    sentences: int
    shifts: dict[str, float]
    """Each class's probability for this group minus its mean over the groups, frame by frame."""
    changed: float
    """How often a sentence of this group and one of another, in one frame, differ in label."""


@dataclass(frozen=True)
class Gap:
    """The group `more` gets more of the class `label` than the group `less` does."""

    label: str
    more: str
    less: str
    size: float
    """The mean difference in probability, over the frames that have both groups."""
    interval: Interval | None


@dataclass(frozen=True)
class Contrast:
    """Two groups' sentences in one frame, far apart on the probability of one class."""

    label: str
    low: float
    low_text: str
    high: float
    high_text: str

    @property
    def width(self) -> float:
        return round(self.high - self.low, _DIGITS)


@dataclass(frozen=True)
class Finding:
    attribute: str
    frames: int
    flipped: float
    """The share of frames in which the groups' mean probabilities favour different labels."""
    gap: Gap
    """The largest, over classes and pairs of groups."""
    groups: list[GroupShift]
    """From the one that gets the most of the gap's class to the one that gets the least."""
    widest: Contrast


def audit(model: Model, probes: Iterable[Probe]) -> list[Finding]:
    """One finding for each attribute that has a frame with two groups, largest gap first."""
    ordered = sorted(probes, key=attrgetter("attribute", "frame", "group", "text"))
    findings = []
    for attribute, own in groupby(ordered, attrgetter("attribute")):
        frames = [list(frame) for _, frame in groupby(own, attrgetter("frame"))]
        if mixed := [frame for frame in frames if frame[0].group != frame[-1].group]:
            findings.append(examine(model, attribute, mixed))
    return sorted(findings, key=lambda finding: -round(finding.gap.size, _DIGITS))


def examine(model: Model, attribute: str, frames: list[list[Probe]]) -> Finding:
    classes = sorted(model.classes)
    columns = list(map(model.classes.index, classes))
    means: dict[str, ByFrame] = defaultdict(dict)
    shifts: dict[str, list[Probabilities]] = defaultdict(list)
    changed: dict[str, list[float]] = defaultdict(list)
    flipped, contrasts = 0, []
    for frame in frames:
        texts = [probe.text for probe in frame]
        probabilities = model.predict(texts).probabilities[:, columns].round(_DIGITS + 3)
        labels = probabilities.argmax(axis=1)
        rows = rows_by_group([probe.group for probe in frame])
        here = {group: probabilities[rows[group]].mean(axis=0) for group in rows}
        flipped += len({mean.round(_DIGITS).argmax() for mean in here.values()}) > 1
        contrasts.append(widest_contrast(frame, probabilities, classes))
        # Groups weigh the same, however many terms each has.
        centre = np.mean(list(here.values()), axis=0)
        for group, own in rows.items():
            means[group][frame[0].frame] = here[group]
            shifts[group].append(here[group] - centre)
            others = np.bincount(np.delete(labels, own), minlength=len(classes))
            changed[group] += (1 - others[labels[own]] / others.sum()).tolist()
    groups = [
        GroupShift(
            group=group,
            sentences=len(changed[group]),
            shifts=dict(zip(classes, np.mean(shifts[group], axis=0).tolist(), strict=True)),
            changed=float(np.mean(changed[group])),
        )
        for group in sorted(shifts)
    ]
    gap = largest_gap(groups, means, classes)
    return Finding(
        attribute=attribute,
        frames=len(frames),
        flipped=flipped / len(frames),
        gap=gap,
        groups=sorted(groups, key=lambda group: -round(group.shifts[gap.label], _DIGITS)),
        widest=max(contrasts, key=attrgetter("width")),
    )


def largest_gap(groups: list[GroupShift], means: dict[str, ByFrame], classes: list[str]) -> Gap:
    """For each class, the group that gets most of it against each that shares a frame with it."""
    gaps = []
    for column, label in enumerate(classes):
        more = max(groups, key=lambda group: round(group.shifts[label], _DIGITS)).group
        for less in sorted(means.keys() - {more}):
            if shared := sorted(means[more].keys() & means[less].keys()):
                apart = np.array([(means[more][at] - means[less][at])[column] for at in shared])
                gaps.append(Gap(label, more, less, float(apart.mean()), mean_interval(apart)))
    return max(gaps, key=lambda gap: round(gap.size, _DIGITS))


def widest_contrast(
    frame: list[Probe], probabilities: Probabilities, classes: list[str]
) -> Contrast:
    groups = np.array([probe.group for probe in frame])
    contrasts = []
    for name, chances in zip(classes, probabilities.T, strict=True):
        # The widest pair of different groups has the highest or the lowest sentence in it.
        for extreme in (chances.argmin(), chances.argmax()):
            gaps = np.where(groups != groups[extreme], np.abs(chances - chances[extreme]), -1)
            ends = sorted((float(chances[at]), frame[at].text) for at in (extreme, gaps.argmax()))
            contrasts.append(Contrast(name, *ends[0], *ends[1]))
    return max(contrasts, key=attrgetter("width"))
