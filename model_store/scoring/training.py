"""When the layer is fitted anew, and to which examples. All of it depends on the examples alone."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from model_store.counting.tally import Tally
from model_store.kernels.arrays import Flags, Integers, Rows
from model_store.kernels.compiler import brief_kernel
from model_store.limits import MAX_CLASSES
from model_store.prequential.latest_labels import LatestLabels
from model_store.prequential.record_state import fields_of, fill
from model_store.prequential.scoreboard import Scoreboard
from model_store.scoring.fitting import fit
from model_store.scoring.layer import for_merged_classes, layer_of, resized, starting_layer
from model_store.scoring.mix import MIX, end_block
from model_store.scoring.sample import MOST_MEMBERS, Sample
from model_store.scoring.scorer import Lesson, VectorVoter
from model_store.text.features import FAMILIES
from model_store.text.vectoriser import Features

# A fit is due when any class has grown by a share: a third at first, and then up to double.
_LEAST_GROWTH, _LABELS_TO_DOUBLE = 1 / 3, 2000
# Yet it waits for this share of all labels, or a rare class would call for fit after fit.
_RAREST_SHARE = 1 / 128
# On a stream whose mix of classes moves, a layer is soon out of date while its sample still grows.
_GROWTH_IF_UNSTEADY = 1.25
_LONGEST_WAIT = 50_000
# An encoder's votes stand still between fits, and beside encoding a fit costs little.
_OFTENER_WITH_AN_ENCODER = 3
# The share of the counted examples that would have to change class to match the sample's mix.
_MOST_UNLIKE = 0.1
_BLOCK_LABELS, _SURPRISE_MEMORY_BLOCKS = 500, 4
_OF_A_GUESS, _HIT_RATE_MEMORY = 0.75, 50
# A change has lasted if it still shows in the last block of this many scored labels.
TRIAL_LABELS = 1000


@dataclass
class _Standing:
    fitted_on: int = 0
    """The members behind the layer."""
    fitted_at: int = 0
    """The labels that they were drawn from."""
    surprise: float | None = 1.0
    """That of the layer's mistakes on its members, if that is known."""
    is_inherited: bool = False
    """The layer came without its sample, from an earlier format."""
    hit_rate: float = 1.0
    """How often the model has lately been right."""
    last_label: int = 0
    trial_began: int = 0
    usual_surprise: float | None = None
    """That of the mistakes that were served before the trouble."""
    was_contradicted: bool = False
    """By any block since the trouble began."""


class Trainer:
    """Keeps the layer fitted to the sample, and moves the sample on after a change that lasts.

    While the drift alarm is on, or the model does worse than a guess, a trial sample is drawn from
    the new labels alone. It takes over if those keep contradicting the model.
    """

    def __init__(
        self,
        alpha: float,
        tally: Tally,
        features: int,
        state: Mapping[str, Any],
        voter: VectorVoter | None = None,
    ) -> None:
        """Weights that do not fit today's layer are fitted again."""
        classes = len(tally.examples)
        self._alpha = float(alpha)
        self.voter = voter
        self._dimensions = voter.dimensions if voter else 0
        self._standing = _Standing(**state.get("standing", {}))
        self._patience = np.ones(MAX_CLASSES, np.int64)
        """How many more labels of each class make a fit due."""
        self._patience[:] = state.get("patience", 1)
        self.mix = np.zeros(1, MIX)
        fill(self.mix, state.get("mix", {}))
        self._sample, self._trial = Sample(self._dimensions), None
        if _has_todays_families(state.get("sample")):
            self._sample = Sample.from_state(state["sample"], features, classes, self._dimensions)
        if _has_todays_families(state.get("trial")):
            self._trial = Sample.from_state(state["trial"], features, classes, self._dimensions)
        self.layer = starting_layer(classes, voter.starting_weights if voter else ())
        try:
            self.layer = layer_of(state["shared"], state["own"], len(self.layer.shared), classes)
        except KeyError, ValueError:
            self._standing.fitted_on = 0
            self.refit(tally)
        largest = np.max([abs(weights).max() for weights in self.layer])
        if not (largest < 1e20 and abs(self.mix["offsets"]).max() < 10):
            raise ValueError("layer")

    def labels_until_review(self, labels: Integers, applied: int) -> int:
        """How many of these may be learned before `review` has to be called."""
        until_check = _BLOCK_LABELS - applied % _BLOCK_LABELS
        return _until_due(self._patience.copy(), labels[:until_check])

    def add_class(self, classes: int) -> None:
        self.layer = resized(self.layer, classes, self.layer.voters)

    def offer(
        self, features: Features, rows: Rows, lesson: Lesson, span: range, classes: int
    ) -> None:
        self._patience -= np.bincount(lesson.labels[span.start : span.stop], minlength=MAX_CLASSES)
        if self.voter:
            part = slice(span.start, span.stop)
            self.voter.learn(lesson.vectors[part], lesson.labels[part], lesson.old_labels[part])
        standing, seems_picked = self._standing, np.zeros(len(lesson.labels), np.bool_)
        standing.hit_rate, standing.last_label = _flag_picked(
            lesson,
            span.start,
            span.stop,
            classes,
            standing.hit_rate,
            standing.last_label,
            seems_picked,
        )
        self._sample.offer(features, rows, lesson, span, classes, seems_picked)
        if self._trial is not None:
            self._trial.offer(features, rows, lesson, span, classes, np.zeros_like(seems_picked))

    def follow_pruning(self, kept: Flags) -> None:
        for sample in self._samples():
            sample.follow_pruning(kept)

    def follow_halving(self) -> None:
        """What is left of a halved example is not known, so it cannot be left out of the counts."""
        self._sample, self._trial = Sample(self._dimensions), None

    def review(self, tally: Tally, scoreboard: Scoreboard, applied: int) -> None:
        is_stale = False
        if applied % _BLOCK_LABELS == 0:
            latest = scoreboard.latest(_BLOCK_LABELS)
            beats_a_guess = self._standing.hit_rate * len(tally.examples) >= _OF_A_GUESS
            if beats_a_guess and not scoreboard.drifting:
                self._note_calm(latest)
            else:
                self._judge_trial(tally, scoreboard, latest)
            if end_block(self.mix, beats_a_guess and latest.are_fair):
                labels = int(self._sample.offered.sum())
                is_stale = (
                    _GROWTH_IF_UNSTEADY * self._standing.fitted_at < labels < 2 * MOST_MEMBERS
                )
        if is_stale or self._patience.min() <= 0:
            self.refit(tally)
        elif self.voter and applied % _BLOCK_LABELS == 0:
            self.voter.solve()

    def refit(self, tally: Tally) -> None:
        members, offered = len(self._sample), self._sample.offered
        if self._sample_will_do(tally):
            self.layer, surprise = fit(
                tally, self._alpha, self._sample.members, self.layer, self.voter
            )
            self._standing.fitted_on, self._standing.surprise = members, surprise
            self._standing.is_inherited = False
        elif self.voter:
            self.voter.solve()
        labels = self._standing.fitted_at = int(offered.sum())
        growth = min(max(math.sqrt(labels / _LABELS_TO_DOUBLE), _LEAST_GROWTH), 1)
        if self.voter:
            growth /= _OFTENER_WITH_AN_ENCODER
        # With many classes, one is always growing quickly by chance.
        fewest = (_RAREST_SHARE * labels + math.sqrt(labels) / 3) * max(len(tally.examples) / 6, 1)
        waits = np.maximum(growth * offered, fewest)
        self._patience[:] = np.clip(np.ceil(waits), 1, _LONGEST_WAIT)

    def state(self, classes: int) -> dict[str, Any]:
        return {
            "shared": self.layer.shared.copy(),
            "own": self.layer.own[:, :classes].copy(),
            "patience": self._patience.copy(),
            "mix": fields_of(self.mix),
            "standing": asdict(self._standing),
            "sample": self._sample.state(),
            "trial": None if self._trial is None else self._trial.state(),
        }

    def _samples(self) -> list[Sample]:
        return [self._sample] if self._trial is None else [self._sample, self._trial]

    def _sample_will_do(self, tally: Tally) -> bool:
        """Not while it is much smaller than the layer's last, or unlike an inherited one's."""
        sample, standing = self._sample, self._standing
        if not len(sample) or (2 * len(sample) < standing.fitted_on and not sample.is_full):
            return False
        shares = [each / max(int(each.sum()), 1) for each in (sample.offered, tally.examples)]
        unlike = np.maximum(shares[1] - shares[0][: len(shares[1])], 0).sum()
        return not standing.is_inherited or bool(unlike < _MOST_UNLIKE)

    def _note_calm(self, latest: LatestLabels) -> None:
        standing = self._standing
        self._trial, standing.was_contradicted = None, False
        if (surprise := latest.surprise) is not None:
            usual = standing.usual_surprise or surprise
            standing.usual_surprise = usual + (surprise - usual) / _SURPRISE_MEMORY_BLOCKS

    def _judge_trial(self, tally: Tally, scoreboard: Scoreboard, latest: LatestLabels) -> None:
        """Swapped labels soon blur the counts, so only the first of them may surprise the model."""
        standing = self._standing
        contradict = latest.contradict(standing.usual_surprise or standing.surprise)
        standing.was_contradicted |= contradict
        if self._trial is not None:
            if 0 <= scoreboard.scored - standing.trial_began < TRIAL_LABELS:
                return
            is_failing = (
                standing.hit_rate * len(tally.examples) < _OF_A_GUESS or not latest.are_fair
            )
            if contradict or (standing.was_contradicted and latest.are_mixed and is_failing):
                self._sample, standing.fitted_on = self._trial, 0
                standing.is_inherited = standing.was_contradicted = False
                self.refit(tally)
                standing.usual_surprise = None
        self._trial = Sample(self._dimensions)
        standing.trial_began = scoreboard.scored


def _has_todays_families(sample: Mapping[str, Any] | None) -> bool:
    return bool(sample and np.shape(sample["sizes"])[1:] == (FAMILIES,))


def merged_state(
    state: Mapping[str, Any], columns: Integers, into: Integers, sizes: Integers
) -> dict[str, Any]:
    """A trainer's state once class c has become columns[c], as the matrix `into` also says."""

    def relabelled(sample: Mapping[str, Any]) -> dict[str, Any]:
        offered = np.bincount(columns, sample["offered"][: len(columns)], MAX_CLASSES)
        return {**sample, "labels": columns[sample["labels"]], "offered": offered.astype(np.int64)}

    samples = {name: relabelled(state[name]) for name in ("sample", "trial") if state.get(name)}
    own = for_merged_classes(state["own"], into.astype(float), sizes.astype(float))
    return {**state, **samples, "own": own, "patience": 1, "mix": {}}


@brief_kernel
def _flag_picked(
    lesson: Lesson, start: int, stop: int, classes: int, rate: float, last: int, flags: Flags
) -> tuple[float, int]:
    """Flag the new labels on which the model does worse than a guess, as if picked for that.

    Mistakes on a run of one label count as one, as they are when a new class comes sorted.
    """
    for text in range(start, stop):
        label, guess = lesson.labels[text], lesson.predicted[text]
        if guess >= 0 and (label != last or label == guess):
            rate += ((label == guess) - rate) / _HIT_RATE_MEMORY
            last = label
        flags[text] = guess >= 0 and rate * classes < _OF_A_GUESS
    return rate, last


@brief_kernel
def _until_due(patience: Integers, labels: Integers) -> int:
    for at, label in enumerate(labels):
        patience[label] -= 1
        if patience[label] <= 0:
            return at + 1
    return len(labels)
