"""Show what a model holds, or why it gave one answer."""

from collections.abc import Mapping

from rich.text import Text

from model_store.explain import Explanation
from model_store.scoring.scorer import IMPOSSIBLE
from worker.reports.inspection import Inspection
from worker.reports.tables import Cell, facts, show, styled, table
from worker.reports.wording import settings_in_words

RANGES_LISTED = 20
CLASSES_EXPLAINED = 6
NOTICEABLE_SCORE = 0.05


def show_inspection(found: Inspection) -> None:
    summary = [
        ["Version", f"{found.version:,}"],
        ["Learned from", "a worker's journal" if found.from_journal else "files"],
        ["Features", f"{found.features_seen:,} seen, {found.vocabulary:,} in use"],
        ["Features pruned", f"{found.pruned_features:,}"],
        ["Corrections", f"{found.corrections:,}"],
        ["Repeats", f"{found.repeats:,}"],
        ["Rejections", f"{found.rejections:,}"],
        ["Digest", found.digest],
    ]
    if found.skipped:
        summary.append(["Skipped", _skipped(found)])
    words = ([name, "  ".join(found.telling_words.get(name, []))] for name in found.classes)
    kept = ([each.path, each.written, f"{each.bytes:,}"] for each in found.snapshots)
    show(
        facts(summary),
        table(["Setting", "Value"], settings_in_words(found.settings).items(), numeric=False),
        table(["Class", "Most telling words"], words, numeric=False),
        table(["Snapshot", "Written", "Bytes"], kept),
    )


def _skipped(found: Inspection) -> str:
    ranges, more = found.skipped_ranges[:RANGES_LISTED], len(found.skipped_ranges) - RANGES_LISTED
    listed = ", ".join(ranges) + (f" and {more:,} more in --json" if more > 0 else "")
    return f"{found.skipped:,} examples: {listed or '`tallybird journal` marks them'}"


def show_explanation(explanation: Explanation) -> None:
    chances = explanation.probabilities
    possible = [name for name in chances if explanation.base[name] > IMPOSSIBLE]
    likeliest = sorted(possible, key=lambda name: -chances[name])[:CLASSES_EXPLAINED]

    def cells(scores: Mapping[str, float]) -> list[Text]:
        return [signed(scores[name]) for name in likeliest]

    rows: list[list[Cell]] = [["(before any word)", *cells(explanation.base)]]
    rows += [[each.word, *cells(each.scores)] for each in explanation.words]
    rows.append(["(probability)", *(styled(f"{chances[name]:.1%}", "bold") for name in likeliest)])
    verdict = f"{explanation.label}, with confidence {max(chances.values()):.1%}"
    show(styled(verdict, "bold"), table(["For (+) and against (-)", *likeliest], rows))


def signed(score: float) -> Text:
    colour = "dim" if abs(score) < NOTICEABLE_SCORE else "green" if score > 0 else "red"
    return styled(f"{score:+z.2f}", colour)
