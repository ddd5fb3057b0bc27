"""Keeps the layer from learning much from labels that are no fair sample of the texts."""

import numpy as np

from model_store.counting.tally import Tally
from model_store.kernels.arrays import Singles
from model_store.kernels.compiler import step
from model_store.labels import NO_CLASS
from model_store.scoring.scorer import Lesson

# What is remembered of the latest labels. The second is the log probability of the first's run.
_LABEL, _LOG_CHANCE, _ACCURACY, _TURN = range(4)
RECENT_FIGURES = 4

_FEWEST_EXAMPLES = 2
_LOG_CHANCE_OF_SORTED_INPUT = -9.0
_ACCURACY_MEMORY = 30
# Until then a model may well do no better than a guess.
_EXAMPLES_TO_JUDGE = 300
_SLOWDOWN = 10


@step
def is_worth_training_on(tally: Tally, lesson: Lesson, text: int, recent: Singles) -> bool:
    """Call it once for each example, in order, with its prediction noted."""
    label = lesson.labels[text]
    is_known = tally.examples[label] >= _FEWEST_EXAMPLES
    if lesson.old_labels[text] != NO_CLASS:
        return bool(is_known)
    everything = 0
    for examples in tally.examples:
        everything += examples
    is_mixed = _is_mixed(label, (tally.examples[label] + 1) / (everything + 1), recent)
    is_due = _is_due(lesson.predicted[text] == label, len(tally.examples), recent)
    return bool(is_known and is_mixed and (is_due or everything < _EXAMPLES_TO_JUDGE))


@step
def _is_mixed(label: int, share: float, recent: Singles) -> bool:
    """Not during a run of one label too long for chance, which would teach it to give that one."""
    recent[_LOG_CHANCE] = recent[_LOG_CHANCE] + np.log(share) if recent[_LABEL] == label else 0
    recent[_LABEL] = label
    return bool(share < 1 and recent[_LOG_CHANCE] > _LOG_CHANCE_OF_SORTED_INPUT)


@step
def _is_due(was_right: bool, classes: int, recent: Singles) -> bool:
    """Only now and then while the model does worse than a guess.

    That is how it looks when people label only its mistakes, which would teach the layer to say the
    opposite of the votes. It does not stop altogether, as the labels' meaning may have changed.
    """
    beats_a_guess = recent[_ACCURACY] * classes > 0.9
    recent[_ACCURACY] += (was_right - recent[_ACCURACY]) / _ACCURACY_MEMORY
    recent[_TURN] = (recent[_TURN] + 1) % _SLOWDOWN
    return bool(beats_a_guess or recent[_TURN] == 0)
