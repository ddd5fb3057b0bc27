"""Run the model backwards: sample words the way Naive Bayes supposes that tweets are written."""

import numpy as np

from model_store.counting.tally import row_sums
from model_store.model import Model
from model_store.text.tokens import NEGATION_MARK


def generate(model: Model, count: int, seed: int | None) -> dict[str, list[str]]:
    """Sentences of each class's mean length, each word drawn in proportion to its count there."""
    random = np.random.default_rng(seed)
    words, positions = model.table.vocabulary.words()
    counts = model.table.counts[positions]
    usable = (row_sums(counts) >= model.settings.min_count) & np.array(list(map(bool, words)), bool)
    sentences: dict[str, list[str]] = {name: [] for name in model.classes}
    for column, name in enumerate(model.classes):
        weights = counts[:, column] * usable
        if total := weights.sum():
            length = max(1, round(total / max(model.table.tally.examples[column], 1)))
            for drawn in random.choice(len(words), (count, length), p=weights / total):
                sentences[name].append(
                    " ".join(words[at].removeprefix(NEGATION_MARK) for at in drawn)
                )
    return sentences
