"""Why the model says what it says."""

from dataclasses import dataclass

import numpy as np

from model_store.counting.tally import row_sums
from model_store.kernels.arrays import Doubles, Integers
from model_store.model import Model
from model_store.scoring.scorer import IMPOSSIBLE
from model_store.text.tokens import Tokens, words_of

# A longer text is explained in runs of words, as the work grows with words times steps.
_MOST_STEPS = 200
_TOKENS_AT_ONCE = 50_000
# Added to both sides of the odds, so that a handful of uses does not make a word telling.
_DOUBT = 40


@dataclass(frozen=True)
class WordScores:
    word: str
    scores: dict[str, float]


@dataclass(frozen=True)
class Explanation:
    """The softmax of `base` plus all the words' scores is `probabilities`."""

    label: str | None
    probabilities: dict[str, float]
    base: dict[str, float]
    words: list[WordScores]


def explain(model: Model, text: str) -> Explanation:
    """What each word adds to the scores of the words before it, and of the words after it.

    The mean of the two shares a pair's effect between its words. Both sum to the served scores.
    """
    predictions = model.predict([text])
    if not predictions.classes:
        return Explanation(None, {}, {}, [])
    tokens = model.reader.tokenise([text])
    words = words_of(tokens)
    cuts = np.linspace(0, len(words), min(len(words), _MOST_STEPS) + 1).astype(np.int64)
    beginnings = _scores_of_parts(model, tokens, np.zeros_like(cuts), cuts)
    endings = _scores_of_parts(model, tokens, cuts, np.full_like(cuts, len(words)))
    shares = (np.diff(beginnings, axis=0) - np.diff(endings, axis=0)) / 2

    def by_class(values: Doubles) -> dict[str, float]:
        return dict(zip(model.classes, values.tolist(), strict=True))

    return Explanation(
        label=model.classes[predictions.best[0]],
        probabilities=by_class(predictions.probabilities[0]),
        base=by_class(beginnings[0]),
        words=[
            WordScores(" ".join(words[start:stop]), by_class(share))
            for start, stop, share in zip(cuts[:-1], cuts[1:], shares, strict=True)
        ],
    )


def _scores_of_parts(model: Model, tokens: Tokens, starts: Integers, stops: Integers) -> Doubles:
    """Scores less their mean, so that a share is positive for a class and negative against."""
    groups = 1 + (stops - starts).sum() // _TOKENS_AT_ONCE
    spans = np.array_split(np.column_stack([starts, stops]), min(groups, len(starts)))
    scores = np.concatenate([model.score(_parts(tokens, group))[0] for group in spans])
    possible = scores[0] > IMPOSSIBLE
    scores[:, possible] -= scores[:, possible].mean(axis=1, keepdims=True)
    return scores


def _parts(tokens: Tokens, spans: Integers) -> Tokens:
    """Each span of one text's tokens as a text of its own."""
    chosen = np.concatenate([np.arange(start, stop) for start, stop in spans])
    firsts = np.concatenate([[0], np.cumsum(spans[:, 1] - spans[:, 0])])
    columns = (tokens.starts, tokens.ends, tokens.hashes, tokens.negated)
    return Tokens._make([tokens.letters, *(column[chosen] for column in columns), firsts])


def telling_words(model: Model, count: int) -> dict[str, list[str]]:
    """The words most in favour of each class: by log odds, with more trust in common words."""
    words, positions = model.table.vocabulary.words()
    counts = model.table.counts[positions]
    seen = row_sums(counts)
    telling = {}
    for column, name in enumerate(model.classes):
        inside = counts[:, column]
        share = inside.sum() / max(seen.sum(), 1)
        candidates = np.flatnonzero((inside > share * seen) & (seen >= model.settings.min_count))
        inside, outside = inside[candidates], seen[candidates] - inside[candidates]
        log_odds = np.log((inside / share + _DOUBT) / (outside / max(1 - share, 1e-9) + _DOUBT))
        ranked = candidates[np.argsort(-log_odds * np.log1p(inside), kind="stable")]
        telling[name] = [words[at] for at in ranked[: count + 1] if words[at]][:count]
    return telling
