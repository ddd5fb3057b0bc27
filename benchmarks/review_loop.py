"""The labelling loop, simulated: python -m benchmarks.review_loop [--runs 100]

A model learns 2,000 tweets. Of the rest, in a seeded order, only the unsure ones and a 2% audit
are labelled, after every 500 tweets. The true accuracy is that of all that was served.
"""

import argparse
from collections import Counter
from statistics import mean, median
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import load
from model_store.data import Examples
from model_store.model import Model
from model_store.prequential.live_scores import LiveScores
from model_store.settings import Settings
from worker.verdicts.review_policy import ReviewPolicy

FIRST_LABELS = 2_000
BATCH = 500
BELOW = 0.75


class Run(NamedTuple):
    accuracy: float
    labelled_share: float
    served: dict
    alarms_at: list[int]
    """How many tweets had been served at each alarm."""

    @property
    def is_covered(self):
        low, high = self.served["audit"].interval
        return low <= self.accuracy <= high


def simulate(tweets, seed, swap_at=None, marked=True):
    """From `swap_at` the two largest classes change places. Unless `marked`, no label says why."""
    order = np.random.default_rng(seed).permutation(len(tweets)).tolist()
    texts, labels = [tweets.texts[at] for at in order], [tweets.labels[at] for at in order]
    if swap_at:
        (first, _), (second, _) = Counter(labels).most_common(2)
        swap = {first: second, second: first}
        labels[swap_at:] = [swap.get(label, label) for label in labels[swap_at:]]
    model, policy = Model(Settings.from_preset()), ReviewPolicy("", {None: BELOW}, 0.02, seed + 1)
    model.learn(Examples(texts[:FIRST_LABELS], labels[:FIRST_LABELS]))
    right, asked, alarms_at = 0, 0, []
    for start in range(FIRST_LABELS, len(texts), BATCH):
        batch = slice(start, start + BATCH)
        predictions = model.predict(texts[batch])
        served = [predictions.classes[best] for best in predictions.best.tolist()]
        right += sum(map(str.__eq__, served, labels[batch], strict=True))
        reasons = policy.reasons(predictions)
        verdicts = Examples(
            texts[batch], labels[batch], served=served, reviews=reasons if marked else None
        ).take([row for row, reason in enumerate(reasons) if reason])
        model.learn(verdicts)
        asked += len(verdicts)
        scores = LiveScores(model.scoreboard, model.classes)
        alarms_at += [start + len(served)] * (scores.alarm_count - len(alarms_at))
    count = len(texts) - FIRST_LABELS
    return Run(right / count, asked / count, scores.served(), alarms_at)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--swaps", type=int, default=20)
    options = parser.parse_args()
    for name in ("airline", "corona"):
        tweets = load(name)
        runs = [simulate(tweets, seed) for seed in range(options.runs)]
        swap_at = len(tweets) // 2
        swaps = [simulate(tweets, seed, swap_at) for seed in range(options.swaps)]
        unmarked = [simulate(tweets, seed, marked=False) for seed in range(options.swaps)]
        delays = [run.alarms_at[0] - swap_at for run in swaps if run.alarms_at]
        print(
            f"{name}: {mean(run.labelled_share for run in runs):.0%} labelled; "
            f"true {mean(run.accuracy for run in runs):.1%}, "
            f"audit {mean(run.served['audit'].accuracy for run in runs):.1%}, "
            f"all {mean(run.served['all'].accuracy for run in runs):.1%}; "
            f"covered in {sum(run.is_covered for run in runs)} of {len(runs)}; "
            f"false alarms in {sum(bool(run.alarms_at) for run in runs)}, "
            f"and with no `review` in {sum(bool(run.alarms_at) for run in unmarked)} of "
            f"{len(unmarked)}; swaps seen in {len(delays)} of {len(swaps)}, "
            f"after a median of {median(delays or [0]):,.0f} tweets",
            flush=True,
        )


if __name__ == "__main__":
    main()
