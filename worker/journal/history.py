"""The journal's examples read again, from the last checkpoint's copies on, and models of them."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import deepcopy
from typing import NamedTuple, Self

import numpy as np

from model_store.data import Examples, Outcome, Outcomes
from model_store.errors import TallybirdError
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import decode
from worker.journal.cursor import Cursor, batches
from worker.journal.lineage import Lineage, Origin
from worker.journal.records import Checkpoint, Copy, Labelled
from worker.journal.spans import Flags, Numbers, Spans
from worker.journal.topic import Journal

Numbered = tuple[Labelled, Numbers]


class Folded(NamedTuple):
    """Examples, and what the model in service made of each when it came."""

    examples: Labelled
    numbers: Numbers
    versions: Numbers
    """The model's version after each."""
    outcomes: Outcomes

    def where(self, flags: Flags) -> Self:
        examples, _ = where((self.examples, self.numbers), flags)
        return type(self)(examples, self.numbers[flags], self.versions[flags], self.outcomes[flags])


def applied(outcomes: Outcomes) -> Flags:
    """Which examples raised the version."""
    return np.isin(outcomes, (Outcome.LEARNED, Outcome.CORRECTED))


def where(numbered: Numbered, flags: Flags) -> Numbered:
    labelled, numbers = numbered
    if flags.all():
        return numbered
    return labelled.take(np.flatnonzero(flags).tolist()), numbers[flags]


def copies(journal: Journal, checkpoint: Checkpoint | None) -> Iterator[Folded]:
    if checkpoint is None:
        return
    count = 0
    for _, copy in journal.read(checkpoint.position, checkpoint.snapshot.start):
        if isinstance(copy, Copy) and copy.position == checkpoint.position:
            count += len(copy)
            outcomes = np.frombuffer(copy.outcomes, np.uint8)
            yield Folded(copy.examples, np.array(copy.numbers), np.array(copy.versions), outcomes)
    if count != checkpoint.copied:
        raise TallybirdError(
            f"the checkpoint at offset {checkpoint.position} of the journal {journal.name} has "
            f"{count:,} of its {checkpoint.copied:,} examples; `tallybird restore` a snapshot on "
            "a new --journal"
        )


def between(journal: Journal, start: Cursor, until: Cursor) -> Iterator[Numbered]:
    cursor = deepcopy(start)
    for batch in batches(journal.read(cursor.position, until.position)):
        if new := cursor.admit_all(batch):
            yield new, cursor.numbers_of(new)


def examples(journal: Journal, until: Cursor) -> Iterator[Numbered]:
    """All that the journal holds, as far as a reader has come. It needs no model."""
    for folded in copies(journal, until.checkpoint):
        yield folded.examples, folded.numbers
    if until.checkpoint:
        origin = Origin.peek(io.BytesIO(journal.read_blob(until.checkpoint.snapshot)))
        assert origin
        start = origin.cursor
    else:
        start = Cursor.after(journal.topic_id, *journal.first_record(until.began_at))
    yield from between(journal, start, until)


def base_model(
    journal: Journal, lineage: Lineage, settings: Settings, lexicon: Mapping[str, float]
) -> Model:
    """The model before the first example that the journal holds."""
    if lineage.base is None:
        return Model(settings, lexicon)
    base = decode(journal.read_blob(lineage.base)).model
    try:
        if base.lexicon != lexicon:
            raise ValueError("The lexicon is another.")
        return base if base.settings == settings else base.with_settings(settings)
    except ValueError as error:
        raise TallybirdError(
            "the model in service holds counts whose examples are not in the journal, as they "
            "were imported or their text was dropped. They cannot be learned under other settings "
            "or another lexicon; `learn` and `restore` them anew, or leave them out with "
            "`rebuild --journal-only`"
        ) from error


def teach(
    model: Model,
    history: Iterable[Numbered],
    wanted: Spans,
    on_batch: Callable[[], None] = lambda: None,
) -> Model:
    def chosen() -> Iterator[Examples]:
        for labelled, numbers in history:
            on_batch()
            yield where((labelled, numbers), wanted.covers(numbers))[0].for_model()

    for _ in model.learn_batches(chosen()):
        pass
    return model


def refold(
    journal: Journal, origin: Origin, like: Model, on_batch: Callable[[], None] = lambda: None
) -> Model:
    """The model that the origin describes, under the settings and lexicon of `like`."""
    model = base_model(journal, origin.lineage, like.settings, like.lexicon)
    wanted = origin.lineage.wanted(origin.cursor.seen)
    return teach(model, examples(journal, origin.cursor), wanted, on_batch)


def bring_up(journal: Journal, model: Model, stands_at: Cursor, origin: Origin) -> Model:
    """Teach a model what the origin wants of the examples that came after it."""
    seen = origin.cursor.seen
    wanted = origin.lineage.wanted(seen) & Spans.between(stands_at.seen + 1, seen)
    return teach(model, between(journal, stands_at, origin.cursor), wanted) if wanted else model
