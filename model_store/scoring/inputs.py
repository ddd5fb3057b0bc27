"""What each class's own weights are applied to."""

import numpy as np

from model_store.kernels.arrays import Singles
from model_store.kernels.compiler import step
from model_store.kernels.simd import LANES
from model_store.scoring.votes import VOTES

_POSITIVE, _NEGATIVE, _MOST_POSITIVE, _MOST_NEGATIVE, _BALANCE, _SIGN, _LENGTH, BIAS = range(8)
LEXICON_INPUTS = 5
TEXT_INPUTS = 8
# Votes for later classes are left out, so that the work grows only in step with the classes.
INPUTS = TEXT_INPUTS + LANES * VOTES

_LARGEST_SUM = 4
_LOG_USUAL_LENGTH = 2.5


@step
def gather_inputs(
    votes: Singles, valences: Singles, known_words: int, classes: int, inputs: Singles
) -> int:
    """Fill in a table of one row, and give the number of inputs. Knowing nothing, all are 0."""
    positive = negative = highest = lowest = zero = np.float32(0)
    for token in range(len(valences)):
        positive += max(valences[token], zero)
        negative += min(valences[token], zero)
        highest, lowest = max(highest, valences[token]), min(lowest, valences[token])
    balance = positive + negative
    inputs[0, _POSITIVE] = min(float(positive), _LARGEST_SUM)
    inputs[0, _NEGATIVE] = max(float(negative), -_LARGEST_SUM)
    inputs[0, _MOST_POSITIVE], inputs[0, _MOST_NEGATIVE] = highest, lowest
    inputs[0, _BALANCE] = balance / np.sqrt(balance * balance + 1)
    inputs[0, _SIGN] = balance / (abs(balance) + 0.05)
    inputs[0, _LENGTH] = np.log(known_words + 1) - _LOG_USUAL_LENGTH if known_words else 0
    inputs[0, BIAS] = known_words > 0
    for column in range(min(classes, LANES)):
        for vote in range(VOTES):
            inputs[0, TEXT_INPUTS + column * VOTES + vote] = votes[vote, column]
    return TEXT_INPUTS + min(classes, LANES) * VOTES
