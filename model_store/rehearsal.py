"""Making up for examples that came sorted by label.

Order does not change the counts, but the layer learns nothing from a long run of one label. So once
such examples are all counted, it trains on a shuffled sample of them.
"""

import random
from collections import Counter
from itertools import compress
from operator import ne

from model_store.data import Examples, Outcome, Outcomes
from model_store.model import Model

_MOST_EXAMPLES, _MOST_CHARACTERS = 40_000, 10_000_000
# Fewer matter only if the model knows nothing else.
_FEWEST_EXAMPLES = 200
# Labels are sorted if they change from one example to the next this much less often than by chance.
_SORTED = 0.2
# With fewer changes to expect than this, a few labels often come grouped by chance.
_FEWEST_CHANGES = 4


class Rehearsal:
    """Keeps an even sample of what a model learns, in bounded memory."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._labels: list[str] = []
        self._stride = 1
        self._seen = self._characters = 0

    def watch(self, examples: Examples, outcomes: Outcomes) -> None:
        chosen = slice(-self._seen % self._stride, None, self._stride)
        texts, labels = examples.texts[chosen], examples.labels[chosen]
        if not (is_learned := outcomes[chosen] == Outcome.LEARNED).all():
            texts, labels = list(compress(texts, is_learned)), list(compress(labels, is_learned))
        self._texts += texts
        self._labels += labels
        self._seen += len(examples)
        self._characters += sum(map(len, texts))
        while len(self._texts) > _MOST_EXAMPLES or self._characters > _MOST_CHARACTERS:
            del self._texts[1::2], self._labels[1::2]
            self._stride, self._characters = 2 * self._stride, sum(map(len, self._texts))

    def hold_if_sorted(self, model: Model) -> None:
        """Call once the model has learned all the examples."""
        matters = len(self._labels) >= min(_FEWEST_EXAMPLES, model.version)
        if model.settings.scoring == "votes" and matters and _are_sorted(self._labels):
            pairs = list(zip(self._texts, self._labels, strict=True))
            random.Random(0).shuffle(pairs)
            texts, labels = zip(*pairs, strict=True)
            model.rehearse(Examples(texts, labels))


def _are_sorted(labels: list[str]) -> bool:
    """The change to a class that has not come yet happens in any order, and does not count."""
    sizes = Counter(labels).values()
    expected = len(labels) - sum(size**2 for size in sizes) / max(len(labels), 1) - len(sizes) + 1
    changes = sum(map(ne, labels, labels[1:])) - len(sizes) + 1
    return expected >= _FEWEST_CHANGES and changes < _SORTED * expected
