"""The part of learning that needs no counts, and so can run beside the fold."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from model_store.counting.recent_labels import keys_of
from model_store.data import Examples
from model_store.kernels.arrays import Keys
from model_store.limits import MAX_TEXT_CHARACTERS
from model_store.text.tokens import Tokens
from model_store.text.vectoriser import Features, Vectoriser, chunks

_NEVER_A_LABEL = ""


class Prepared(NamedTuple):
    examples: Examples
    id_keys: Keys
    tokens: Tokens
    features: Features


def prepare(vectoriser: Vectoriser, examples: Examples) -> Iterator[Prepared]:
    """The examples in chunks. One whose text is too long is blanked, and so will be rejected."""
    for span in chunks(examples.texts):
        chunk = examples[span]
        if max(map(len, chunk.texts)) > MAX_TEXT_CHARACTERS:
            pairs = [
                (text, label) if len(text) <= MAX_TEXT_CHARACTERS else ("", _NEVER_A_LABEL)
                for text, label in zip(chunk.texts, chunk.labels, strict=True)
            ]
            texts, labels = zip(*pairs, strict=True)
            chunk = replace(chunk, texts=texts, labels=labels)
        id_keys = (
            np.zeros(len(chunk), np.uint64)
            if chunk.ids is None
            else keys_of(chunk.ids, vectoriser.compose(chunk.texts))
        )
        tokens = vectoriser.tokenise(chunk.texts)
        yield Prepared(chunk, id_keys, tokens, vectoriser.read(tokens))
