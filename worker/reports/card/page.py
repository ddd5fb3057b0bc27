"""Lay the card out."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import PurePath
from xml.etree.ElementTree import Element, tostring

from model_store.evaluation.audit import Finding
from model_store.evaluation.evaluator import Evaluation
from model_store.evaluation.report import Report
from model_store.model import Model
from worker.reports.card.bias import bias_section
from worker.reports.card.markup import Content, in_a_row, named, section, table, tag
from worker.reports.card.plots import confusion_plot, coverage_plot, reliability_plot
from worker.reports.wording import class_table, group_table, settings_in_words, threshold_table

PATH_SETTINGS = {"lexicon", "encoder"}


@dataclass(frozen=True)
class Sources:
    """Where the card's examples and sentences came from, for its reader."""

    test_set: str
    audit_set: str
    group_field: str = ""
    rows_left_out: int = 0


def render_card(
    model: Model,
    evaluation: Evaluation,
    findings: list[Finding],
    sources: Sources,
    precision: float,
) -> str:
    report = evaluation.overall
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"Model card, version {model.version:,}"),
        tag("link", rel="icon", href="data:,"),
        tag("style", files(__package__).joinpath("style.css").read_text(encoding="utf-8")),
    )
    body = tag(
        "main",
        headline(model, evaluation, sources),
        scores_section(report),
        confusion_section(report),
        calibration_section(report),
        thresholds_section(evaluation, precision),
        *([groups_section(evaluation, sources.group_field)] if evaluation.groups else []),
        bias_section(findings, sources.audit_set, model.classes),
        training_section(model),
    )
    page = tag("html", head, tag("body", body), lang="en")
    return f"<!DOCTYPE html>\n{tostring(page, encoding='unicode', method='html')}\n"


def headline(model: Model, evaluation: Evaluation, sources: Sources) -> Element:
    report = evaluation.overall
    figures = [
        ("Accuracy", f"{report.accuracy:.1%}", f"majority class: {report.majority_baseline:.1%}"),
        ("Macro F1", f"{report.macro.f1:.1%}", "classes weigh the same"),
        ("Calibration error", f"{report.calibration_error:.3f}", "0 is perfect"),
        ("Model version", f"{model.version:,}", "one for each label applied"),
    ]
    header = tag(
        "header",
        tag("h1", "Model card"),
        tag(
            "p",
            f"A Tallybird text classifier with the {model.settings.preset} preset, scored on "
            f"{report.examples:,} examples from {sources.test_set}. The scores hold for texts like "
            "those, and only if the model did not learn from them.",
            class_="lead",
        ),
        tag(
            "dl",
            *(
                tag("div", tag("dt", name), tag("dd", value, tag("small", remark)))
                for name, value, remark in figures
            ),
            class_="figures",
        ),
    )
    if evaluation.learned:
        learned = f"{evaluation.learned:,} of these {report.examples:,} examples"
        header.append(warning(f"The model has learned {learned}, which flatters every score here."))
    else:
        unseen = "As far as their ids tell, the model has learned none of these examples."
        header.append(tag("p", unseen, class_="aside"))
    if sources.rows_left_out:
        header.append(
            warning(f"Rows left out, as unlabelled or unreadable: {sources.rows_left_out:,}.")
        )
    if evaluation.unlearned_classes:
        header.append(warning("Never learned, so always missed: ", evaluation.unlearned_classes))
    return header


def warning(words: str, names: Sequence[str] = ()) -> Element:
    return tag("p", words, *in_a_row(names), class_="warning")


def scores_section(report: Report) -> Element:
    return section(
        "Scores",
        "Precision is the share of a class's predictions that were right; recall is the share of "
        "its examples that were found.",
        table(*class_table(report, decimals=1), "averaged"),
    )


def confusion_section(report: Report) -> Element:
    lead = "Where each class's examples went. Cells are shaded by their share of the row."
    return section("Confusion", lead, *confusion_plot(report))


def calibration_section(report: Report) -> Element:
    rows = [
        [f"{each.confidence:.1%}", f"{each.accuracy:.1%}", f"{each.examples:,}"]
        for each in report.reliability
    ]
    return section(
        "Reliability",
        "Predictions in ten bins of confidence. On the dashed line, confidence can be taken at "
        "face value; below it the model is too sure. Larger dots hold more predictions.",
        tag(
            "div",
            reliability_plot(report.reliability),
            table(["Mean confidence", "Accuracy", "Predictions"], rows),
            class_="beside",
        ),
    )


def thresholds_section(evaluation: Evaluation, precision: float) -> Element:
    plots = (coverage_plot(name, curve, precision) for name, curve in evaluation.curves.items())
    return section(
        "Precision and coverage",
        "Keeping only a class's most confident predictions makes them more precise. Coverage is "
        "the share of its predictions that is kept. Each dot, and the table, gives the lowest "
        f"confidence that reaches a precision of {100 * precision:g}%, the dashed line.",
        tag("div", *plots, class_="plots"),
        table(*threshold_table(evaluation.thresholds(precision))),
    )


def groups_section(evaluation: Evaluation, field: str) -> Element:
    groups, weak = evaluation.groups, evaluation.weak_groups()
    worst_first = sorted(
        groups, key=lambda name: (name not in weak, groups[name].accuracy_interval()[1])
    )
    header, rows = group_table({name: groups[name] for name in worst_first}, field)
    marked: list[list[Content]] = [
        [tag("span", named(name), " ", tag("mark", "weak")) if name in weak else name, *figures]
        for name, *figures in rows
    ]
    return section(
        "Groups",
        f"Scores for each value of the field “{field}”, worst first by the top of the interval. "
        "A weak group is less accurate than the whole by more than chance explains: "
        f"{len(weak):,} of {len(groups):,} here.",
        tag(
            "div",
            table(header, marked),
            class_="long",
            tabindex=0,
            role="region",
            aria_label="Groups",
        ),
    )


def training_section(model: Model) -> Element:
    volume = [
        ["Labels applied", f"{model.version:,}"],
        ["of which corrections", f"{model.corrections:,}"],
        ["Repeats ignored", f"{model.repeats:,}"],
        ["Examples rejected", f"{model.rejections:,}"],
        ["Classes", f"{len(model.classes):,}"],
        ["Features seen", f"{model.features_seen:,}"],
        ["Features in use", f"{model.vocabulary_size:,}"],
        ["Features pruned", f"{model.pruned_features:,}"],
    ]
    settings = settings_in_words(model.settings.as_dict())
    # The card is meant for sharing, and a path says more about a machine than about the model.
    settings |= {name: PurePath(settings[name]).name for name in PATH_SETTINGS & settings.keys()}
    return section(
        "Training and settings",
        "The model learns in one pass, scoring each example before it counts it.",
        tag(
            "div",
            table(["Training", "Count"], volume),
            table(
                ["Setting", "Value"],
                ((name, named(text)) for name, text in settings.items()),
                "settings",
            ),
            class_="beside",
        ),
        tag("p", "Digest of the counts: ", tag("code", model.digest()), class_="aside"),
    )
