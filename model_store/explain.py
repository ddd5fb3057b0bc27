"""Looking inside a model: why it gave an answer, and what each class is made of."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from model_store.counting.tally import row_sums
from model_store.kernels.arrays import Doubles, Flags, Vectors
from model_store.model import Model
from model_store.scoring.scorer import IMPOSSIBLE
from model_store.text.tokens import NEGATION_MARK, Tokens, words_of

# A longer text is explained in runs of words, as the work grows with words times phrases.
_MOST_PHRASES = 200
# Added to both sides of the odds, so that a handful of uses does not make a word telling.
_DOUBT = 40
ENCODER = "(encoder)"


@dataclass(frozen=True)
class WordScores:
    word: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """The softmax of `base` plus all the words' scores is `probabilities`.

    An encoder reads the text as a whole, so its share follows the words, under the name ENCODER.
    """

    label: str | None
    probabilities: dict[str, float]
    base: dict[str, float]
    words: list[WordScores]


def explain(model: Model, text: str) -> Explanation:
    """A word's share is what the scores lose when it is left out.

    Under textbook scoring those shares add up. Votes also have effects that need several words,
    and these are spread over the words in proportion to the size of their shares.
    """
    predictions = model.predict([text])
    if not predictions.classes:
        return Explanation(None, {}, {}, [])
    tokens = model.vectoriser.tokenise([text])
    words = words_of(tokens)
    cuts = np.linspace(0, len(words), min(len(words), _MOST_PHRASES) + 1).astype(np.int64)
    phrases = [" ".join(words[start:stop]) for start, stop in pairwise(cuts)]
    # A repeated word is left out everywhere at once, or each use would cover for the others.
    _, kinds, uses = np.unique(phrases, return_inverse=True, return_counts=True)
    kind_of_token = np.repeat(kinds, np.diff(cuts))
    everything = np.ones(len(words), bool)
    masks = [~everything, everything, *(kind_of_token != kind for kind in range(len(uses)))]
    vectors = model.vectors_of([text])
    scores = _scores_of_parts(model, tokens, masks, vectors)
    base, whole = scores[:2]

    shares = (whole - scores[2:])[kinds] / uses[kinds, np.newaxis]
    sizes = np.linalg.norm(shares, axis=1, keepdims=True) + 1e-12
    shares += (whole - base - shares.sum(axis=0)) * sizes / sizes.sum()

    def by_class(values: Doubles) -> dict[str, float]:
        return dict(zip(model.classes, values.tolist(), strict=True))

    parts = list(map(WordScores, phrases, map(by_class, shares), strict=True))
    if model.encoder:
        possible = base > IMPOSSIBLE
        share = model.encoder_scores(vectors)[0]
        share = (share - share[possible].mean()) * possible
        base = base - share
        parts.append(WordScores(ENCODER, by_class(share)))
    return Explanation(
        label=model.classes[predictions.best[0]],
        probabilities=by_class(predictions.probabilities[0]),
        base=by_class(base),
        words=parts,
    )


def _scores_of_parts(model: Model, tokens: Tokens, masks: list[Flags], vectors: Vectors) -> Doubles:
    """Scores less their mean, so that a share is positive for a class and negative against."""
    scores = np.concatenate([model.score(_part(tokens, mask), vectors)[0] for mask in masks])
    possible = scores[0] > IMPOSSIBLE
    scores[:, possible] -= scores[:, possible].mean(axis=1, keepdims=True)
    return scores


def _part(tokens: Tokens, mask: Flags) -> Tokens:
    """Some of one text's tokens as a text of their own."""
    chosen = np.flatnonzero(mask)
    columns = (tokens.starts, tokens.ends, tokens.hashes, tokens.negated)
    firsts = np.array([0, len(chosen)])
    return Tokens._make([tokens.letters, *(column[chosen] for column in columns), firsts])


def telling_words(model: Model, count: int) -> dict[str, list[str]]:
    """The words most in favour of each class: by log odds, with more trust in common words."""
    words, positions = model.table.vocabulary.words()
    counts = model.table.counts[positions]
    seen = row_sums(counts)
    telling = {}
    for column, name in enumerate(model.classes):
        inside = counts[:, column]
        share = inside.sum() / max(int(seen.sum()), 1)
        candidates = np.flatnonzero((inside > share * seen) & (seen >= model.settings.min_count))
        inside, outside = inside[candidates], seen[candidates] - inside[candidates]
        log_odds = np.log((inside / share + _DOUBT) / (outside / max(1 - share, 1e-9) + _DOUBT))
        ranked = candidates[np.argsort(-log_odds * np.log1p(inside), kind="stable")]
        telling[name] = [words[at] for at in ranked[: count + 1] if words[at]][:count]
    return telling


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
