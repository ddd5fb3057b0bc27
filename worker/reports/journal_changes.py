"""Show what a rebuild would change, and what `erase` did or would do."""

from collections.abc import Iterator, Mapping

from worker.journal.effect import Effect
from worker.journal.erase import Criteria, Erasure
from worker.reports.tables import show, styled, table
from worker.reports.wording import in_words

_SAMPLE_CHARACTERS = 70
_HOUR_MS = 3_600_000


def show_effect(effect: Effect) -> None:
    header, blocks = ["In service", "Rebuilt"], []
    if effect.settings:
        changed = effect.settings.items()
        rows = [[name.replace("_", "-"), *map(in_words, pair)] for name, pair in changed]
        blocks.append(table(["Setting", *header], rows, numeric=False))
    if rows := [
        [name, *("-" if count is None else f"{count:,}" for count in pair)]
        for name, pair in effect.classes.items()
        if pair[0] != pair[1]
    ]:
        blocks.append(table(["Examples of the class", *header], rows))
    if rows := [
        [
            "Accuracy" if each.metric == "accuracy" else "Macro F1",
            f"{each.b:.1%}",
            f"{each.a:.1%}",
            "{:+z.1f} to {:+z.1f}".format(*(100 * end for end in each.interval)),
            {"A": "better", "B": "worse", None: "not significant"}[each.better],
        ]
        for each in effect.scores
    ]:
        title = f"Test-then-train, last {effect.scores[0].examples:,} labels"
        blocks.append(table([title, *header, "Change, 95% interval", "Paired bootstrap"], rows))
    show(*blocks or [styled("The rebuilt model has the same settings and classes.")])


def show_erasure(
    erasure: Erasure, criteria: Criteria, elsewhere: Mapping[str, Mapping[str, str]], *, done: bool
) -> None:
    """`elsewhere` has the configuration of each other topic that may hold the text."""
    blocks = [styled(line) for line in _deeds(erasure, criteria, done)]
    if erasure.samples and not done:
        rows = [[each or "-", text[:_SAMPLE_CHARACTERS]] for each, text in erasure.samples]
        blocks.insert(1, table(["Id", "Text, for example"], rows, numeric=False))
    rows = [[f"topic {name}", _retention(config)] for name, config in elsewhere.items()]
    if erasure.has_import:
        rows.append(["imported counts", "until another model is restored"])
    if erasure.has_cut and (criteria.ids or criteria.where or criteria.containing):
        rows.append(["counts of examples whose text was dropped", "until `rebuild --journal-only`"])
    rows.append(["copies of snapshots, and exports", "until you delete them"])
    blocks.append(table(["Not erased by this command", "Kept"], rows, numeric=False))
    show(*blocks)


def _deeds(erasure: Erasure, criteria: Criteria, done: bool) -> Iterator[str]:
    if criteria.ids or criteria.where or criteria.containing or criteria.text_before is None:
        verb = "Erased" if done else "Would erase"
        yield f"{verb} {_examples(erasure.examples)} from the model and the journal."
    if erasure.unknown_ids:
        refused = "are" if done else "would be"
        yield (
            f"{erasure.unknown_ids:,} of the ids are not in the journal. Later labels for them "
            f"{refused} refused too."
        )
    for name in erasure.missing_fields:
        yield f"No example in the journal has the field {name!r}; see `run --remember`."
    if criteria.text_before is not None:
        verb = "Dropped" if done else "Would drop"
        yield f"{verb} the text of {_examples(erasure.old_examples)}. The model is unchanged."
        if erasure.old_examples:
            yield (
                "Their counts stay for good: they can no longer be erased, skipped, exported or "
                "learned under other settings."
            )
    if erasure.was_unfinished:
        yield f"{'Finished' if done else 'Would finish'} what an interrupted command left."
    if done and (erasure.examples or erasure.was_unfinished):
        yield (
            f"Deleted {erasure.snapshots_deleted:,} earlier snapshots from --store. Running "
            "workers clean their own stores now, and others when they start."
        )
    if done and not erasure.is_rolled:
        yield (
            "No client can read the deleted records, but their bytes stay on the broker's disk, as "
            "this user may not shrink the journal's segments. Have segment.bytes set to 8388608 "
            "on the topic, and run this again."
        )
    elif done and (erasure.examples or erasure.old_examples or erasure.was_unfinished):
        yield (
            "The broker drops the bytes at its next retention check, plus file.delete.delay.ms: "
            "within 6 minutes, by Kafka's defaults."
        )


def _examples(count: int) -> str:
    return f"{count:,} example{'' if count == 1 else 's'}"


def _retention(config: Mapping[str, str]) -> str:
    if "retention.ms" not in config:
        return "unknown: its configuration cannot be read"
    milliseconds = int(config["retention.ms"])
    if milliseconds < 0 or "delete" not in config.get("cleanup.policy", "delete"):
        return "for ever"
    hours = milliseconds / _HOUR_MS
    return f"{hours / 24:.4g} days" if hours >= 48 else f"{hours:.3g} hours"
