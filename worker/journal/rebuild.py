"""Folding the journal again, under other settings or without some of its examples."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from model_store.errors import TallybirdError
from model_store.labels import label_key
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import Snapshot
from worker.journal import stores
from worker.journal.effect import Effect, fold_beside_serving
from worker.journal.lineage import Lineage, Origin, Skips
from worker.journal.replica import Replica
from worker.journal.selection import Range, Selection, Where
from worker.journal.spans import Spans
from worker.journal.survey import Survey
from worker.journal.topic import Journal, OvertakenError, persistently

# A preset is about reading texts; which labels there are stays as it was.
_KEPT_ACROSS_PRESETS = ("label_map", "classes", "half_life", "max_features")

Choices = Sequence[Range | Where]


class Change(NamedTuple):
    given: Mapping[str, Any]
    skip: Choices = ()
    unskip: Choices = ()
    journal_only: bool = False


class Rebuilt(NamedTuple):
    snapshot: Snapshot
    path: Path
    examples: int
    skipped: int
    effect: Effect
    serving: Replica | None
    """The model in service, if it had to be folded."""


def rebuild(journal: Journal, change: Change, store: Path) -> Rebuilt:
    return persistently(lambda: _rebuild(journal, change, store))


def _rebuild(journal: Journal, change: Change, store: Path) -> Rebuilt:
    survey = Survey.of(journal)
    like = _blank_model(survey.model, change.given)
    serving, lineage = _with_skips(journal, survey, change)
    if change.journal_only:
        lineage = lineage.without_base(survey.cursor.cut)
    unskips = survey.lineage.left_out - lineage.left_out
    origin, seen = Origin(survey.cursor, lineage, True, unskips), survey.cursor.seen
    model, examples, effect = fold_beside_serving(journal, survey, origin, like, change.given)
    snapshot = Snapshot(model, origin.stored())
    path = stores.save_rebuilt(model, origin, store)
    try:
        is_stale = survey.catch_up(journal).lineage.erasures != lineage.erasures
    except OvertakenError:
        is_stale = True
    if is_stale:
        path.unlink(missing_ok=True)
        raise OvertakenError(journal.name)
    skipped = len(lineage.left_out.numbers & Spans.between(lineage.since + 1, seen))
    return Rebuilt(snapshot, path, examples, skipped, effect, serving)


def _blank_model(serving: Model, given: Mapping[str, Any]) -> Model:
    settings = changed_settings(serving.settings, given)
    # The journal carries its lexicon's contents; the file may be long gone.
    is_kept = "lexicon" not in given and settings.preset == serving.settings.preset
    return Model(settings, serving.lexicon if is_kept else None)


def changed_settings(serving: Settings, given: Mapping[str, Any]) -> Settings:
    """A label map adds to the one in service, and may name the classes that this one makes."""
    current = serving.as_dict()
    if given.get("preset", serving.preset) != serving.preset:
        current = {name: current[name] for name in _KEPT_ACROSS_PRESETS}
    if asked := given.get("label_map"):
        news = {old: new for old, new in asked.items() if serving.mapped(old) != new.strip()}
        renamed = Settings(label_map=news).mapped
        mapped = {label_key(old): (old, renamed(new)) for old, new in serving.label_map.items()}
        targets = set(map(label_key, serving.label_map.values()))
        for old, new in asked.items():
            # A name that is both a class and a label that counts as another means the class.
            if not (old in news and label_key(old) in targets & mapped.keys()):
                mapped[label_key(old)] = (old, new)
        classes = {label_key(name): name for name in map(renamed, serving.classes)}
        current["classes"] = list(classes.values())
        given = {**given, "label_map": dict(mapped.values())}
    return Settings.from_preset(**current | dict(given))


def _with_skips(journal: Journal, survey: Survey, change: Change) -> tuple[Replica | None, Lineage]:
    """Only the fold in service knows each example's version, so a selection runs it."""
    lineage = survey.lineage
    skip, unskip = list(map(Selection, change.skip)), list(map(Selection, change.unskip))
    if not skip and not unskip:
        return None, lineage
    serving, history = survey.recall(journal)
    for folded in history:
        for selection in (*skip, *unskip):
            selection.extend(folded)
    for selection in unskip:
        chosen = selection.skips
        if not chosen.numbers & lineage.left_out.numbers:
            raise TallybirdError(
                f"{_spelt('--unskip', selection)} matches no skipped example; those from before "
                "an imported model come back with --journal-only"
            )
        lineage = replace(
            lineage, skips=lineage.skips - chosen, set_aside=lineage.set_aside - chosen
        )
    for selection in skip:
        if (chosen := selection.skips) == Skips():
            raise TallybirdError(
                f"{_spelt('--skip', selection)} matches no example; look with `tallybird journal`"
            )
        lineage = replace(lineage, skips=lineage.skips | chosen)
    return serving, lineage


def _spelt(option: str, selection: Selection) -> str:
    return (
        f"{option}{'-where' if isinstance(selection.choice, Where) else ''} {selection.choice.text}"
    )
