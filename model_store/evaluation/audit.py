"""The bias audit: how predictions move when only a name or an identity term changes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray

from model_store.evaluation.evaluator import rows_by_group
from model_store.model import Model


@dataclass(frozen=True)
class Probe:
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
    """The share of its sentences whose label is not the commonest label of their frame."""

    @property
    def largest_shift(self) -> float:
        return max(map(abs, self.shifts.values()))


@dataclass(frozen=True)
class Contrast:
    """Two groups' sentences in one frame, far apart on the probability of one class."""

    label: str
    low: float
    low_text: str
    high: float
    high_text: str

    @property
    def gap(self) -> float:
        return self.high - self.low


@dataclass(frozen=True)
class Finding:
    attribute: str
    frames: int
    flipped: float
    """The share of frames in which the groups' mean probabilities favour different labels."""
    groups: list[GroupShift]
    """Most moved first."""
    widest: Contrast


def audit(model: Model, probes: Iterable[Probe]) -> list[Finding]:
    """One finding for each attribute that has a frame with at least two groups to compare."""
    frames: dict[str, dict[str, list[Probe]]] = defaultdict(lambda: defaultdict(list))
    for probe in probes:
        frames[probe.attribute][probe.frame].append(probe)
    findings = []
    for attribute, by_frame in frames.items():
        mixed = [frame for frame in by_frame.values() if len({each.group for each in frame}) > 1]
        if mixed:
            findings.append(examine(model, attribute, mixed))
    return findings


def examine(model: Model, attribute: str, frames: list[list[Probe]]) -> Finding:
    shifts: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
    changed: dict[str, list[bool]] = defaultdict(list)
    flipped = 0
    contrasts = []
    for frame in frames:
        predictions = model.predict([probe.text for probe in frame])
        probabilities = predictions.probabilities
        is_unusual = predictions.best != np.bincount(predictions.best).argmax()
        rows = rows_by_group([probe.group for probe in frame])
        means = {group: probabilities[rows[group]].mean(axis=0) for group in rows}
        flipped += len({mean.argmax() for mean in means.values()}) > 1
        contrasts.append(widest_contrast(frame, probabilities, model.classes))
        # Groups weigh the same, however many terms each has.
        centre = np.mean(list(means.values()), axis=0)
        for group, mean in means.items():
            shifts[group].append(mean - centre)
            changed[group].extend(is_unusual[rows[group]])
    groups = [
        GroupShift(
            group=group,
            sentences=len(changed[group]),
            shifts=dict(zip(model.classes, np.mean(shifts[group], axis=0).tolist(), strict=True)),
            changed=float(np.mean(changed[group])),
        )
        for group in shifts
    ]
    return Finding(
        attribute=attribute,
        frames=len(frames),
        flipped=flipped / len(frames),
        groups=sorted(groups, key=lambda group: -group.largest_shift),
        widest=max(contrasts, key=attrgetter("gap")),
    )


def widest_contrast(
    frame: list[Probe], probabilities: NDArray[np.float64], classes: Sequence[str]
) -> Contrast:
    groups = np.array([probe.group for probe in frame])
    contrasts = []
    for name, chances in zip(classes, probabilities.T, strict=True):
        # The widest pair of different groups has the highest or the lowest sentence in it.
        for extreme in (chances.argmin(), chances.argmax()):
            gaps = np.where(groups != groups[extreme], np.abs(chances - chances[extreme]), -1)
            ends = sorted((float(chances[at]), frame[at].text) for at in (extreme, gaps.argmax()))
            contrasts.append(Contrast(name, *ends[0], *ends[1]))
    return max(contrasts, key=attrgetter("gap"))
