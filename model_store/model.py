"""The model: a deterministic fold over labelled examples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, get_args

import numpy as np

from model_store.counting.count_table import CountTable
from model_store.counting.recent_labels import RecentLabels, keys_of
from model_store.counting.tally import one_less
from model_store.counting.vocabulary import Vocabulary
from model_store.data import Examples, Outcome, Outcomes, Predictions
from model_store.kernels.arrays import Doubles, Flags, Integers
from model_store.kernels.compiler import claim_first_run
from model_store.labels import NO_CLASS, Classes
from model_store.parallel import map_ahead
from model_store.prepared import Prepared, prepare
from model_store.scoring.scorer import Lesson, Scorer, decide
from model_store.scoring.standard import StandardScorer
from model_store.scoring.textbook import TextbookScorer
from model_store.settings import Preset, Settings
from model_store.state import State
from model_store.text.lexicon import load_lexicon, report_unusable
from model_store.text.tokens import Tokens
from model_store.text.vectoriser import Features, Vectoriser, chunks

Item = TypeVar("Item")

_WORTH_A_THREAD = 2000
_PIECES_AHEAD = 4


class Model:
    """Not safe to use from one thread while another has it learn."""

    def __init__(
        self,
        settings: Settings,
        lexicon: Mapping[str, float] | None = None,
        state: State | None = None,
    ) -> None:
        """Without `lexicon`, loads the one that the settings name. Takes `state` over."""
        state = state or State.blank(list(settings.classes))
        self.settings = settings
        self.lexicon = load_lexicon(settings.lexicon) if lexicon is None else lexicon
        self.vectoriser = Vectoriser(settings, self.lexicon)
        if lexicon is None:
            report_unusable(settings.lexicon, self.lexicon, self.vectoriser.unusable_entries)
        vocabulary = Vocabulary(state.keys, state.spellings)
        self.table = CountTable(settings, vocabulary, state.counts, state.examples)
        self.scoreboard = state.scoreboard
        self._progress = state.progress
        self._classes = Classes(state.classes, settings.mapped, is_open=not settings.classes)
        self._recent = RecentLabels(state.recent_keys, state.recent_labels)
        self._scorer: Scorer = (
            StandardScorer(settings.alpha, state.combiner)
            if settings.scoring == "votes"
            else TextbookScorer(settings.alpha)
        )
        if claim_first_run():
            _compile_everything()

    def learn(self, examples: Examples) -> Outcomes:
        """Test, then train, in order, and give each example's Outcome.

        No example makes this raise, and the result does not depend on how they are batched.
        """
        if len(examples) > _WORTH_A_THREAD:
            outcomes = [outcomes for _, outcomes in self.learn_batches([examples])]
        else:
            outcomes = list(map(self._fold, prepare(self.vectoriser, examples)))
        return np.concatenate([np.zeros(0, np.uint8), *outcomes])

    def learn_batches(self, batches: Iterable[Examples]) -> Iterator[tuple[Examples, Outcomes]]:
        """`learn`, piece by piece. Another thread changes the model until this is exhausted."""
        pieces = (piece for batch in batches for piece in prepare(self.vectoriser, batch))
        for piece, outcomes in map_ahead(self._fold, pieces, threads=1, ahead=_PIECES_AHEAD):
            yield piece.examples, outcomes

    def rehearse(self, examples: Examples) -> None:
        """Train the layer on examples that are counted already, each as if it were not yet."""
        for piece, _, _, reading in prepare(self.vectoriser, examples):
            labels = np.array(self._classes.columns_for(piece.labels))
            if labels.min() == NO_CLASS or labels.max() >= self.table.classes:
                raise ValueError("These examples were not learned.")
            rows, _, _ = self.table.vocabulary.look_up(reading.keys)
            features = reading.bounds[:, -1] - reading.bounds[:, 0]
            tally, rows = one_less(self.table.tally, rows, np.repeat(labels, features))
            lesson = Lesson.of(labels, np.full(len(labels), NO_CLASS))
            self._scorer.learn(tally, reading, rows, lesson, range(len(labels)))

    def predict(self, texts: Sequence[str]) -> Predictions:
        """Changes nothing."""
        if not self._progress.applied:
            nothing = np.full(len(texts), NO_CLASS)
            return Predictions([], np.empty((len(texts), 0)), nothing, self.version, 0, 0)
        scores = np.empty((len(texts), len(self.classes)))
        words = unknown_words = 0
        for span in chunks(texts):
            scores[span], seen, unknown = self.score(self.vectoriser.tokenise(texts[span]))
            words, unknown_words = words + seen, unknown_words + unknown
        best = decide(scores)
        return Predictions(self.classes, scores, best, self.version, words, unknown_words)

    def has_learned(self, examples: Examples) -> Flags:
        """Which of them are among the last million examples that were learned with an id."""
        if examples.ids is None:
            return np.zeros(len(examples), np.bool_)
        return self._recent.holds(keys_of(examples.ids, self.vectoriser.compose(examples.texts)))

    def score(self, tokens: Tokens) -> tuple[Doubles, int, int]:
        """The scores that softmax turns into probabilities, the words, and the unknown words."""
        reading = self.vectoriser.read(tokens)
        rows, words, unknown_words = self.table.vocabulary.look_up(reading.keys)
        return self._scorer.scores(self.table.tally, reading, rows), words, unknown_words

    def _fold(self, prepared: Prepared) -> Outcomes:
        examples, id_keys, tokens, reading = prepared
        labels = np.array(self._classes.columns_for(examples.labels))
        old_labels = np.full(len(examples), NO_CLASS)
        if id_keys is not None:
            old_labels = self._recent.exchange(id_keys, labels)
        outcomes = np.where(old_labels == NO_CLASS, Outcome.LEARNED, Outcome.CORRECTED)
        outcomes[old_labels == labels] = Outcome.REPEAT
        outcomes[labels == NO_CLASS] = Outcome.REJECTED

        applied = np.flatnonzero(outcomes <= Outcome.CORRECTED)
        lesson = Lesson.of(labels[applied], old_labels[applied])
        versions = self.version + 1 + np.arange(len(applied))
        if len(applied) < len(examples):
            tokens = self.vectoriser.tokenise(_pick(examples.texts, applied))
            reading = self.vectoriser.read(tokens)
        self._apply(tokens, reading, lesson)

        fresh = lesson.old_labels == NO_CLASS
        self.scoreboard.record(
            lesson.labels[fresh],
            lesson.predicted[fresh],
            lesson.confidence[fresh],
            versions[fresh],
            None if examples.groups is None else _pick(examples.groups, applied[fresh]),
            None if examples.times is None else _pick(examples.times, applied[fresh]),
        )
        _, corrections, repeats, rejections = np.bincount(outcomes, minlength=4).tolist()
        self._progress.corrections += corrections
        self._progress.repeats += repeats
        self._progress.rejections += rejections
        return outcomes.astype(np.uint8)

    def _apply(self, tokens: Tokens, reading: Features, lesson: Lesson) -> None:
        """Fold in runs, each ending where the table changes: a new class, pruning or halving."""
        table, progress, half_life = self.table, self._progress, self.settings.half_life
        start, end = 0, len(lesson.labels)
        while start < end:
            if lesson.labels[start] == table.classes:
                progress.pruned_features += table.add_class()
            new_classes = np.flatnonzero(lesson.labels[start:] == table.classes)
            stop = start + int(new_classes[0]) if len(new_classes) else end
            if half_life:
                stop = min(stop, start + half_life - progress.applied % half_life)

            rows, span = table.admit(tokens, reading, range(start, stop))
            self._scorer.learn(table.tally, reading, rows, lesson, span)
            progress.version += len(span)
            progress.applied += len(span)
            progress.pruned_features += table.prune(table.classes)
            if half_life and progress.applied % half_life == 0:
                table.halve(progress.applied // half_life)
            start = span.stop

    def state(self) -> State:
        """A copy, made of a few large memory copies."""
        vocabulary = self.table.vocabulary
        return State(
            self.classes,
            self.table.tally.examples.copy(),
            self.table.copy_of_counts(),
            vocabulary.keys.copy(),
            bytes(vocabulary.spellings),
            *self._recent.oldest_first(),
            self._scorer.state(),
            replace(self._progress),
            self.scoreboard.copy(),
        )

    def with_settings(self, settings: Settings) -> "Model":
        """The same counts, read under settings that learn alike."""
        if not settings.learns_like(self.settings):
            raise ValueError("These settings would have given another model.")
        return Model(settings, self.lexicon, self.state())

    def succeed(self, previous: "Model") -> None:
        """Take over on a restore, so that the version and the exported counters only ever rise."""
        version = max(self.version, previous.version) + 1
        applied = self._progress.applied
        self._progress = replace(previous._progress, version=version, applied=applied)
        self.scoreboard.succeed(previous.scoreboard, previous.classes)

    def class_of(self, label: str) -> str:
        """The class that a label counts as, also if it was never seen."""
        return self._classes.name_of(label)

    def digest(self) -> str:
        """Equal for two models that counted the same examples, in whatever order."""
        return self.table.digest(self.classes)

    @property
    def classes(self) -> list[str]:
        return self._classes.names

    @property
    def version(self) -> int:
        return self._progress.version

    @property
    def features_seen(self) -> int:
        return self.table.vocabulary.size

    @property
    def vocabulary_size(self) -> int:
        """The features at or above the minimum count."""
        return int(self.table.tally.in_use[0])

    @property
    def pruned_features(self) -> int:
        return self._progress.pruned_features

    @property
    def repeats(self) -> int:
        return self._progress.repeats

    @property
    def corrections(self) -> int:
        return self._progress.corrections

    @property
    def rejections(self) -> int:
        return self._progress.rejections


def _compile_everything() -> None:
    """Use each kernel, so that no later run has to wait, and no worker in the middle of a batch."""
    for preset in get_args(Preset):
        model = Model(Settings.from_preset(preset=preset), {})
        model.learn(Examples(["text"], ["label"], ["id"]))
        model.predict(["text"])


def _pick(items: Sequence[Item], positions: Integers) -> Sequence[Item]:
    return items if len(positions) == len(items) else [items[at] for at in positions.tolist()]
