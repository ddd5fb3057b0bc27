"""Drift: false alarms and delay beside River's detectors, and recovery beside other learners.

python -m benchmarks.drift [--shuffles 25] [--millions 50]
"""

import argparse
import math
from collections import Counter
from functools import partial
from statistics import median

import numpy as np
from river.drift import ADWIN
from river.drift.binary import DDM

from benchmarks.accuracy import print_header, print_row
from benchmarks.datasets import Tweets, load
from benchmarks.peers import River, VowpalWabbit
from model_store.data import Examples
from model_store.model import Model
from model_store.prequential.live_scores import LiveScores
from model_store.prequential.scoreboard import Scoreboard
from model_store.settings import Settings

FINAL_NOISE = 0.3
RECOVERY_SPANS = ((-1_000, 0), (0, 1_000), (1_000, 3_000), (3_000, 10_000), (10_000, 20_000))
RECOVERY_SHUFFLES = 3


class Shuffle:
    """The tweets in a random order, and two ways for their labels to go bad at `change_at`."""

    def __init__(self, tweets, seed):
        self._random = np.random.default_rng(seed)
        order = self._random.permutation(len(tweets))
        self._texts = [tweets.texts[row] for row in order]
        self._labels = [tweets.labels[row] for row in order]
        # Anywhere in one of the detector's stretches, so that no phase of it is favoured.
        self.change_at = int(self._random.integers(16_000, 21_000))

    def steady(self):
        return Tweets(self._texts, self._labels)

    def swapped(self):
        """The two largest classes change places."""
        (first, _), (second, _) = Counter(self._labels).most_common(2)
        swap = {first: second, second: first}
        later = [swap.get(label, label) for label in self._labels[self.change_at :]]
        return Tweets(self._texts, self._labels[: self.change_at] + later)

    def noisy(self):
        """The share of labels drawn at random rises steadily, to FINAL_NOISE at the end."""
        size = len(self._labels)
        noise = np.interp(np.arange(size), [self.change_at, size], [0, FINAL_NOISE])
        drawn = self._random.choice(sorted(set(self._labels)), size)
        labels = np.where(self._random.random(size) < noise, drawn, self._labels)
        return Tweets(self._texts, labels.tolist())


def fold(tweets, **settings):
    """Each label's test-then-train mistake, and the positions of our alarms."""
    model = Model(Settings.from_preset(**settings))
    _, predicted = model.test_then_train(Examples(tweets.texts, tweets.labels))
    mistakes = np.array(model.classes)[predicted] != tweets.labels
    alarms = LiveScores(model.scoreboard, model.classes).alarms()
    return mistakes.tolist(), [alarm.raised for alarm in alarms]


def adwin_alarms(mistakes, delta):
    """ADWIN also reports each improvement of a learning model; only rises in error count here."""
    detector = ADWIN(delta=delta)
    for position, mistake in enumerate(mistakes, 1):
        before = detector.estimation
        detector.update(mistake)
        if detector.drift_detected and detector.estimation > before:
            yield position


def ddm_alarms(mistakes):
    detector = DDM()
    for position, mistake in enumerate(mistakes, 1):
        detector.update(mistake)
        if detector.drift_detected:
            yield position


def alarms_by_detector(tweets, lexicon):
    mistakes, ours = fold(tweets, lexicon=lexicon)
    return {
        "Tallybird": ours,
        "ADWIN, default δ = 0.002": list(adwin_alarms(mistakes, 0.002)),
        "ADWIN, δ = 0.05": list(adwin_alarms(mistakes, 0.05)),
        "DDM, default": list(ddm_alarms(mistakes)),
    }


def delay(alarms, change_at):
    return min((at - change_at for at in alarms if at > change_at), default=math.inf)


def detection_rows(shuffles, lexicon):
    steady, swapped, noisy = (
        [alarms_by_detector(stream(shuffle), lexicon) for shuffle in shuffles]
        for stream in (Shuffle.steady, Shuffle.swapped, Shuffle.noisy)
    )
    yield "detector", "false alarms", "swap: delay", "caught", "rising noise: delay", "caught"
    for name in steady[0]:
        row = [name, sum(len(run[name]) for run in steady)]
        for runs in (swapped, noisy):
            delays = [
                delay(run[name], shuffle.change_at)
                for run, shuffle in zip(runs, shuffles, strict=True)
            ]
            typical = f"{median(delays):,.0f}".replace("inf", "never")
            row += [typical, f"{sum(map(math.isfinite, delays))}/{len(delays)}"]
        yield row


def our_mistakes(preset, half_life, tweets):
    return fold(tweets, preset=preset, lexicon="none", half_life=half_life)[0]


def peer_mistakes(peer, tweets):
    predictions = peer.test_then_train(tweets)
    return [guess != label for guess, label in zip(predictions, tweets.labels, strict=True)]


def recovery_rows(shuffles):
    learners = {
        "standard": partial(our_mistakes, "standard", 0),
        "standard, half-life 10,000": partial(our_mistakes, "standard", 10_000),
        "standard, half-life 2,000": partial(our_mistakes, "standard", 2_000),
        "plain": partial(our_mistakes, "plain", 0),
        "plain, half-life 5,000": partial(our_mistakes, "plain", 5_000),
        "River MultinomialNB": lambda tweets: peer_mistakes(River(), tweets),
        "Vowpal Wabbit": lambda tweets: peer_mistakes(VowpalWabbit(set(tweets.labels)), tweets),
    }
    yield "learner", *(f"{start:,} to {end:,}" for start, end in RECOVERY_SPANS)
    for name, mistakes_of in learners.items():
        runs = [(mistakes_of(shuffle.swapped()), shuffle.change_at) for shuffle in shuffles]
        errors = [
            np.mean([mistakes[at + start : at + end] for mistakes, at in runs])
            for start, end in RECOVERY_SPANS
        ]
        yield name, *(f"{100 * (1 - error):.1f}" for error in errors)


def simulated_rows(millions):
    """A model that never changes, for far longer than any data set lasts."""
    yield "classes", "accuracy", "labels", "false alarms"
    for classes, accuracy in ((2, 0.6), (5, 0.6), (5, 0.95), (3, 0.99), (50, 0.8)):
        random, scoreboard, size = np.random.default_rng(classes), Scoreboard(), 1_000_000
        shares = 1 / np.arange(1, classes + 1)
        for million in range(millions):
            actual = random.choice(classes, size, p=shares / shares.sum())
            wrong = (actual + random.integers(1, classes, size)) % classes
            predicted = np.where(random.random(size) < accuracy, actual, wrong)
            scoreboard.record(actual, predicted, np.ones(size), million * size + np.arange(size))
        yield (
            classes,
            f"{accuracy:.0%}",
            f"{millions} million",
            LiveScores(scoreboard, []).alarm_count,
        )


def print_table(title, rows):
    headings, *body = rows
    print(f"\n{title}")
    print_header(*headings)
    for row in body:
        print_row(*map(str, row))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shuffles", type=int, default=25)
    parser.add_argument("--millions", type=int, default=50, help="labels in each simulation")
    options = parser.parse_args()
    corona = load("corona")
    shuffles = [Shuffle(corona, seed) for seed in range(options.shuffles)]
    for lexicon in ("none", "vader"):
        title = f"Detection over {len(corona) * len(shuffles):,} labels, --lexicon {lexicon}"
        print_table(title, detection_rows(shuffles, lexicon))
    title = "Accuracy by labels since the swap, --lexicon none"
    print_table(title, recovery_rows(shuffles[:RECOVERY_SHUFFLES]))
    print_table("Simulated steady streams", simulated_rows(options.millions))


if __name__ == "__main__":
    main()
