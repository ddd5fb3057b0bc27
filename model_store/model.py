"""The model: a deterministic fold over labelled examples."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from model_store.counting.count_table import CountTable
from model_store.counting.recent_labels import RecentLabels, keys_of
from model_store.counting.vocabulary import Vocabulary
from model_store.data import Examples, Outcome, Outcomes, Predictions
from model_store.kernels.arrays import Doubles, Flags, Integers, Vectors
from model_store.kernels.compiler import claim_first_run, compiling_beside
from model_store.labels import NO_CLASS, Classes
from model_store.parallel import map_ahead
from model_store.prepared import Prepared, prepare
from model_store.recording import grade_served, record_scores
from model_store.scoring.scorer import Lesson, Scorer, decide
from model_store.scoring.standard import StandardScorer, warm_up_votes
from model_store.scoring.textbook import TextbookScorer
from model_store.scoring.training import Trainer
from model_store.scoring.votes import VOTES
from model_store.settings import Settings
from model_store.state import State
from model_store.text.lexicon import load_lexicon, report_unusable
from model_store.text.tokens import Tokens
from model_store.text.vectoriser import Features, Vectoriser, chunks

if TYPE_CHECKING:
    from model_store.encoder.voter import EncoderVoter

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
        vocabulary = Vocabulary(state.keys, state.spellings)
        _finish_first_run()
        self.settings = settings
        self.lexicon = load_lexicon(settings.lexicon) if lexicon is None else lexicon
        self.vectoriser = Vectoriser(settings, self.lexicon)
        if lexicon is None:
            report_unusable(settings.lexicon, self.lexicon, self.vectoriser.unusable_entries)
        self.table = CountTable(settings, vocabulary, state.counts, state.examples)
        self.scoreboard = state.scoreboard
        self._progress = state.progress
        self._classes = Classes(state.classes, settings.mapped, is_open=not settings.classes)
        self._recent = RecentLabels(state.recent)
        self.encoder: EncoderVoter | None = None
        if settings.has_encoder:
            from model_store.encoder import voter

            self.encoder = voter.EncoderVoter(settings, state.classes, state.encoder)
        self._trainer: Trainer | None = None
        self._scorer: Scorer = TextbookScorer(settings.alpha)
        if settings.scoring == "votes":
            self._trainer = Trainer(
                settings.alpha, self.table.tally, len(state.keys), state.layer, self.encoder
            )
            self._scorer = StandardScorer(settings.alpha, self._trainer)

    def learn(self, examples: Examples) -> Outcomes:
        """Test, then train, in order, and give each example's Outcome.

        No example makes this raise, and the result does not depend on how they are batched.
        """
        return self.test_then_train(examples)[0]

    def test_then_train(self, examples: Examples) -> tuple[Outcomes, Integers]:
        """`learn`, and the column that each new example was predicted as; NO_CLASS for the rest."""
        pieces = prepare(self.vectoriser, examples)
        if len(examples) > _WORTH_A_THREAD:
            results = [result for _, result in self._fold_ahead(pieces)]
        else:
            results = list(map(self._fold, pieces))
        nothing = np.zeros(0, np.uint8), np.zeros(0, np.int64)
        outcomes, predicted = map(np.concatenate, zip(nothing, *results, strict=True))
        return outcomes, predicted

    def learn_batches(self, batches: Iterable[Examples]) -> Iterator[tuple[Examples, Outcomes]]:
        """`learn`, piece by piece. Another thread changes the model until this is exhausted."""
        pieces = (piece for batch in batches for piece in prepare(self.vectoriser, batch))
        for piece, (outcomes, _) in self._fold_ahead(pieces):
            yield piece.examples, outcomes

    def predict(self, texts: Sequence[str]) -> Predictions:
        """Changes nothing."""
        if not self._progress.applied and not (self.encoder and self.encoder.declared):
            nothing = np.full(len(texts), NO_CLASS)
            return Predictions([], np.empty((len(texts), 0)), nothing, self.version, 0, 0)
        scores = np.empty((len(texts), len(self.classes)))
        words = unknown_words = 0
        for span in chunks(texts):
            tokens = self.vectoriser.tokenise(texts[span])
            scores[span], seen, unknown = self.score(tokens, self.vectors_of(texts[span]))
            words, unknown_words = words + seen, unknown_words + unknown
        best = decide(scores)
        return Predictions(self.classes, scores, best, self.version, words, unknown_words)

    def has_learned(self, examples: Examples) -> Flags:
        """Which of them are among the last million examples that were learned with an id."""
        if examples.ids is None:
            return np.zeros(len(examples), np.bool_)
        return self._recent.holds(keys_of(examples.ids, self.vectoriser.compose(examples.texts)))

    def vectors_of(
        self, texts: Sequence[str], stored: Sequence[bytes | None] | None = None
    ) -> Vectors:
        """The texts are encoded, but for those whose `stored` vector is this encoder's."""
        if self.encoder:
            return self.encoder.vectors_of(texts, stored)
        return np.zeros((len(texts), 0), np.int8)

    def score(self, tokens: Tokens, vectors: Vectors) -> tuple[Doubles, int, int]:
        """The scores that softmax turns into probabilities, the words, and the unknown words."""
        features = self.vectoriser.read(tokens)
        rows, words, unknown_words = self.table.vocabulary.look_up(features.keys)
        return self._scorer.scores(self.table.tally, features, rows, vectors), words, unknown_words

    def encoder_scores(self, vectors: Vectors) -> Doubles:
        """The part of `score` that an encoder's votes make up."""
        if not (self.encoder and self._trainer):
            return np.zeros((len(vectors), len(self.classes)))
        weights = self._trainer.layer.shared[VOTES:].astype(np.float64)
        return np.asarray(np.einsum("v,tvc->tc", weights, self.encoder.votes(vectors)))

    def _fold_ahead(
        self, pieces: Iterable[Prepared]
    ) -> Iterator[tuple[Prepared, tuple[Outcomes, Integers]]]:
        return map_ahead(self._fold, pieces, 0 if self.encoder else 1, _PIECES_AHEAD)

    def _fold(self, prepared: Prepared) -> tuple[Outcomes, Integers]:
        examples, id_keys, tokens, features = prepared
        if self.encoder:
            self.encoder.require_for(examples.vectors)  # Before anything has changed.
        labels = np.array(self._classes.columns_for(examples.labels))
        grades = grade_served(self._classes, examples, labels)
        old_labels, old_grades = self._recent.exchange(id_keys, labels, grades)
        if examples.served is not None:
            self.scoreboard.regrade(grades, old_grades)
        outcomes = np.where(old_labels == NO_CLASS, Outcome.LEARNED, Outcome.CORRECTED)
        outcomes[old_labels == labels] = Outcome.REPEAT
        outcomes[labels == NO_CLASS] = Outcome.REJECTED

        applied = np.flatnonzero(outcomes <= Outcome.CORRECTED)
        if len(applied) < len(examples):
            examples = examples.take(applied.tolist())
            tokens = self.vectoriser.tokenise(examples.texts)
            features = self.vectoriser.read(tokens)
        vectors = self.vectors_of(examples.texts, examples.vectors)
        lesson = Lesson.of(labels[applied], old_labels[applied], vectors)
        start = 0
        while start < len(applied):
            start = self._apply(examples, tokens, features, lesson, start)

        _, corrections, repeats, rejections = np.bincount(outcomes, minlength=4).tolist()
        self._progress.corrections += corrections
        self._progress.repeats += repeats
        self._progress.rejections += rejections
        predicted = np.full(len(outcomes), NO_CLASS)
        predicted[applied] = lesson.predicted
        return outcomes.astype(np.uint8), predicted

    def _apply(
        self, examples: Examples, tokens: Tokens, features: Features, lesson: Lesson, start: int
    ) -> int:
        """Learn up to the next new class, pruning, halving or review of the layer; say how far."""
        table, progress, half_life = self.table, self._progress, self.settings.half_life
        trainer, labels = self._trainer, lesson.labels[start:]
        if labels[0] == table.classes:
            self._prune(table.classes + 1)
            table.add_class()
            if trainer:
                trainer.add_class(table.classes)
            if self.encoder:
                self.encoder.add_class(self.classes[table.classes - 1])
        size = int((labels == table.classes).argmax()) or len(labels)
        if half_life:
            size = min(size, half_life - progress.applied % half_life)
        if trainer:
            size = trainer.labels_until_review(labels[:size], progress.applied)

        rows, span = table.admit(tokens, features, range(start, start + size))
        self._scorer.learn(table.tally, features, rows, lesson, span)
        record_scores(self.scoreboard, examples, lesson, span, self.version)
        progress.version += len(span)
        progress.applied += len(span)

        self._prune(table.classes)
        if trainer:
            trainer.review(table.tally, self.scoreboard, progress.applied)
        if half_life and progress.applied % half_life == 0:
            table.halve(progress.applied // half_life)
            if trainer:
                trainer.follow_halving()
            if self.encoder:
                self.encoder.halve()
        return span.stop

    def _prune(self, classes: int) -> None:
        if (kept := self.table.prune(classes)) is not None:
            self._progress.pruned_features += len(kept) - self.features_seen
            if self._trainer:
                self._trainer.follow_pruning(kept)

    def state(self) -> State:
        """A copy, made of a few large memory copies."""
        vocabulary = self.table.vocabulary
        return State(
            self.classes,
            self.table.tally.examples.copy(),
            self.table.copy_of_counts(),
            vocabulary.keys.copy(),
            bytes(vocabulary.spellings),
            self._recent.remembered(),
            self._trainer.state(self.table.classes) if self._trainer else {},
            self.encoder.state() if self.encoder else {},
            replace(self._progress),
            self.scoreboard.copy(),
        )

    def with_settings(self, settings: Settings) -> Model:
        """The same counts under other settings, whose label map may rename and merge classes.

        Raises ValueError if they would have counted otherwise, or split or drop a class.
        """
        if not settings.learns_like(self.settings):
            raise ValueError("These settings would have given another model.")
        names = [settings.new_name(name, self.settings) for name in self.classes]
        model = Model(settings, self.lexicon, self.state().renamed(names, settings.classes))
        is_redescribed = model.encoder and settings.describe != self.settings.describe
        if model._trainer and (len(model.classes) < len(names) or is_redescribed):
            model._trainer.refit(model.table.tally)
        return model

    def emptied(self) -> Model:
        """With the same settings, lexicon and encoder, and nothing learned."""
        state = State.blank(list(self.settings.classes))
        encoder = self.encoder.emptied() if self.encoder else {}
        return Model(self.settings, self.lexicon, replace(state, encoder=encoder))

    def succeed(self, previous: Model) -> None:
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


def warm_up(settings: Settings) -> None:
    """Compile or load each kernel that such a model uses, so that no later call has to wait."""
    model = Model(replace(settings, classes=(), label_map={}, encoder="none"), {})
    examples = Examples(["a", "b", "c", "d"], ["x", "x", "y", "y"], ["1", "2", "3", "4"])
    model.learn(examples)
    model.predict(examples.texts)
    model.has_learned(examples)
    _finish_first_run()  # An interrupted one may have left any kernel out.


def _finish_first_run() -> None:
    if claim_first_run():
        with compiling_beside(warm_up_votes):
            warm_up(Settings.from_preset(preset="plain"))
            warm_up(Settings.from_preset(preset="classic"))
        warm_up(Settings.from_preset(preset="standard"))
