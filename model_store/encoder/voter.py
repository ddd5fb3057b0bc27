"""The votes that an encoder casts for each class, which the layer weighs beside the features'.

fine, coarse   asinh(shift / share) under a light and a heavy penalty: about the log of
               how many times likelier the vector makes the class
plain          the shift itself, under the light penalty
described      the cosine between the text and the class's description, less that of the others
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from model_store.encoder.ridge import Moments, Ridge, chances_without, project, through
from model_store.encoder.sentence_encoder import USUAL_ENTRY, SentenceEncoder, load
from model_store.encoder.weights import EncoderError
from model_store.kernels.arrays import Doubles, Integers, Singles, Vectors
from model_store.settings import Settings

_PENALTIES = 2.0, 20.0
# Added to each class's examples, so that a rare class's few vectors do not vote wildly.
_SMOOTHING = 5.0
# The mean vector is trusted by half once there are this many.
_EXAMPLES_FOR_MEAN = 10.0
_TAG_BYTES = 4


class EncoderVoter:
    """A `VectorVoter`. From a stored state, it loads its encoder only once a text needs it."""

    starting_weights: Sequence[float] = (0.8, 1.0, 0.0, 10.0)
    variances: Sequence[float] = (0.2, 0.2, 0.5, 9.0)

    def __init__(
        self, settings: Settings, classes: Sequence[str], state: Mapping[str, Any]
    ) -> None:
        """Raises ValueError for a state whose parts do not fit each other."""
        self._settings, self.declared = settings, len(settings.classes)
        state = state or self._blank(len(classes))
        self.fingerprint: str = state["fingerprint"]
        self.dimensions = len(state["scatter"]) - 1
        self._tag = bytes.fromhex(self.fingerprint)[:_TAG_BYTES]
        self._moments = Moments(state["sums"], state["scatter"])
        self._descriptions = list(map(settings.description_of, classes))
        pairs = zip(state["descriptions"], state["described"], strict=True)
        self._described: dict[str, Any] = dict(pairs)
        if state["directions"] is None or state["descriptions"] != self._descriptions:
            self.solve()
        else:
            self._directions, self._sizes = state["directions"], state["sizes"]
        width = self.dimensions + 1
        shapes = [part.shape for part in (*self._moments, self._directions, self._sizes)]
        rows = len(classes)
        is_whole = shapes == [(rows, width), (width, width), (3, rows, width), (rows,)]
        if not (is_whole and np.isfinite(self._directions).all() and (self._sizes >= 0).all()):
            raise ValueError("encoder")

    def _blank(self, classes: int) -> dict[str, Any]:
        self._encoder = load(self._settings.encoder)
        width = self._encoder.dimensions + 1
        return {
            "fingerprint": self._encoder.fingerprint,
            "sums": np.zeros((classes, width), np.int64),
            "scatter": np.zeros((width, width), np.int64),
            "descriptions": [],
            "described": [],
            "directions": None,
        }

    def state(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint,
            "sums": self._moments.sums.copy(),
            "scatter": self._moments.scatter.copy(),
            "descriptions": list(self._descriptions),
            "described": self._description_vectors(),
            "directions": self._directions,
            "sizes": self._sizes,
        }

    def emptied(self) -> dict[str, Any]:
        """The state before any example."""
        scatter = np.zeros_like(self._moments.scatter)
        sums = np.zeros((self.declared, len(scatter)), np.int64)
        return self.state() | {"sums": sums, "scatter": scatter, "directions": None}

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        return load(self._settings.encoder, self.fingerprint)

    def require_for(self, stored: Sequence[bytes | None] | None) -> None:
        """Raises EncoderError now if any of these would have to be encoded, and cannot be."""
        if stored is None or not all(map(self._is_own, stored)):
            self._encoder.encode([])

    def to_store(self, texts: Sequence[str]) -> list[bytes | None]:
        """Each text's vector, after the first bytes of the encoder's fingerprint."""
        return [self._tag + vector for vector in self._encoder.encode(texts)] if texts else []

    def vectors_of(self, texts: Sequence[str], stored: Sequence[bytes | None] | None) -> Vectors:
        known: list[Any] = list(stored or [None] * len(texts))
        missing = [at for at, vector in enumerate(known) if not self._is_own(vector)]
        for at, vector in zip(missing, self.to_store([texts[at] for at in missing]), strict=True):
            known[at] = vector
        rows = np.frombuffer(b"".join(known), np.int8).reshape(-1, _TAG_BYTES + self.dimensions)
        return rows[:, _TAG_BYTES:].copy()

    def _is_own(self, stored: bytes | None) -> bool:
        size = _TAG_BYTES + self.dimensions
        return stored is not None and len(stored) == size and stored.startswith(self._tag)

    def add_class(self, name: str) -> None:
        self._moments = self._moments._replace(sums=np.pad(self._moments.sums, ((0, 1), (0, 0))))
        self._descriptions.append(self._settings.description_of(name))
        self.solve()

    def learn(self, vectors: Vectors, labels: Integers, old_labels: Integers) -> None:
        self._moments.learn(vectors, labels, old_labels)

    def halve(self) -> None:
        self._moments = Moments(*(part // 2 for part in self._moments))

    def solve(self) -> None:
        self._solve()

    def votes(self, vectors: Vectors) -> Singles:
        fine, coarse, described = (project(vectors, each) for each in self._directions)
        return _votes(fine, coarse, described, self._sizes[np.newaxis])

    def votes_without(self, vectors: Vectors, copies: Integers) -> Singles:
        ridges, others = self._solve(), np.maximum(self._sizes - copies, 0)
        shares = self._sizes / max(self._sizes.sum(), 1)
        shares_of_others = others / np.maximum(others.sum(axis=1, keepdims=True), 1)
        fine, coarse = (
            chances_without(
                shares + project(vectors, ridge.directions), ridge.leverages(vectors), copies
            )
            - shares_of_others
            for ridge in ridges
        )
        return _votes(fine, coarse, project(vectors, self._directions[-1]), others)

    def _solve(self) -> list[Ridge]:
        moments = self._moments
        ridges = [Ridge(moments, penalty) for penalty in _PENALTIES]
        described = self._description_vectors() / (self.dimensions * USUAL_ENTRY**2)
        if (has_one := described.any(axis=1)).any():
            described[has_one] -= described[has_one].mean(axis=0)
        trust = moments.examples / (moments.examples + _EXAMPLES_FOR_MEAN)
        cosines = through(trust * moments.mean, described)
        self._directions = np.array([*(ridge.directions for ridge in ridges), cosines])
        self._sizes = moments.sizes
        return ridges

    def _description_vectors(self) -> Vectors:
        """Zero for a class like "0", whose name says nothing."""
        vectors = np.zeros((len(self._descriptions), self.dimensions), np.int8)
        for column, text in enumerate(self._descriptions):
            # A journal must fold where its encoder is gone, to be rebuilt. Nothing is served there.
            with suppress(EncoderError):
                if text not in self._described and any(map(str.isalpha, text)):
                    self._described[text] = self.vectors_of([text], None)[0]
            vectors[column] = self._described.setdefault(text, vectors[column].copy())
        return vectors


def _votes(fine: Doubles, coarse: Doubles, described: Doubles, sizes: Doubles) -> Singles:
    smoothed = sizes + _SMOOTHING
    shares = smoothed / smoothed.sum(axis=1, keepdims=True)
    votes = np.arcsinh(fine / shares), np.arcsinh(coarse / shares), fine, described
    return np.stack(votes, axis=1).astype(np.float32)
