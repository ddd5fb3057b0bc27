"""Following the mix of classes on a stream where it keeps changing, as with the news.

An offset for each class takes a gradient step with every label. On a steady stream the offsets
are only noise, and after labels that are no fair sample they mislead. So they are served only
while they have been paying off on fair labels, block after block.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Doubles
from model_store.kernels.compiler import step
from model_store.limits import MAX_CLASSES
from model_store.scoring.scorer import softmax

_RATE, _LARGEST_OFFSET = 0.06, 1.0
_BLOCKS_TO_SERVE, _MOST_CREDIT = 3, 6
_CLEAR_GAIN = 5

MIX = np.dtype([("offsets", "<f8", MAX_CLASSES), ("gain", "<f8"), ("credit", "<i8")])
"""`gain` is the log likelihood that the offsets have won in this block."""


@step
def is_served(mixes: NDArray[np.void]) -> bool:
    return bool(mixes[0]["credit"] >= _BLOCKS_TO_SERVE)


@step
def follow_label(mixes: NDArray[np.void], scores: Doubles, label: int) -> None:
    """`scores` are those that the layer was fitted for, with no offset. They are used up."""
    mix: Any = mixes[0]
    softmax(scores)
    total = 0.0
    for column in range(len(scores)):
        scores[column] *= math.exp(mix.offsets[column])
        total += scores[column]
    mix.gain += mix.offsets[label] - math.log(total)
    for column in range(len(scores)):
        offset = mix.offsets[column] + _RATE * ((column == label) - scores[column] / total)
        mix.offsets[column] = min(max(offset, -_LARGEST_OFFSET), _LARGEST_OFFSET)


def end_block(mixes: NDArray[np.void], was_fair: bool) -> bool:
    """Gives whether the mix had clearly moved in it."""
    mix, gain = mixes[0], float(mixes[0]["gain"])
    credit = mix["credit"] + (1 if gain > 0 else -1) if was_fair else 0
    mix["credit"], mix["gain"] = min(max(credit, 0), _MOST_CREDIT), 0
    return gain > _CLEAR_GAIN
