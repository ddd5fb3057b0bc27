"""Lay the card out."""

from collections.abc import Mapping
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from model_store.evaluation.audit import Finding
from model_store.evaluation.evaluator import Evaluation
from model_store.evaluation.report import Report
from model_store.model import Model
from worker.reports.card.bias import bias_section
from worker.reports.card.markup import section, table, tag
from worker.reports.card.plots import confusion_plot, reliability_plot
from worker.reports.wording import class_table, group_table, settings_in_words


def render_card(
    model: Model, evaluation: Evaluation, test_set: str, findings: list[Finding], audit_set: str
) -> str:
    """`test_set` and `audit_set` say, for the reader, where the examples and probes came from."""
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
        headline(model, evaluation, test_set),
        scores_section(report),
        confusion_section(report),
        calibration_section(report),
        *([groups_section(evaluation.groups)] if evaluation.groups else []),
        bias_section(findings, audit_set),
        training_section(model),
    )
    page = tag("html", head, tag("body", body), lang="en")
    return f"<!DOCTYPE html>\n{tostring(page, encoding='unicode', method='html')}\n"


def headline(model: Model, evaluation: Evaluation, test_set: str) -> Element:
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
            f"{report.examples:,} examples from {test_set}. The scores hold for texts like those, "
            "and only if the model did not learn from them.",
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
    if evaluation.unlearned_classes:
        never = ", ".join(evaluation.unlearned_classes)
        header.append(tag("p", f"Never learned, so always missed: {never}", class_="warning"))
    return header


def scores_section(report: Report) -> Element:
    return section(
        "Scores",
        "Precision is the share of a class's predictions that were right; recall is the share of "
        "its examples that were found.",
        table(*class_table(report, decimals=1), "averaged"),
    )


def confusion_section(report: Report) -> Element:
    lead = "Where each class's examples went. Cells are shaded by their share of the row."
    return section("Confusion", lead, confusion_plot(report))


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


def groups_section(groups: Mapping[str, Report]) -> Element:
    return section("Groups", "Scores of small groups are noisy.", table(*group_table(groups)))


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
    return section(
        "Training and settings",
        "The model learns in one pass, scoring each example before it counts it.",
        tag(
            "div",
            table(["Training", "Count"], volume),
            table(["Setting", "Value"], settings_in_words(model.settings.as_dict()).items()),
            class_="beside",
        ),
        tag("p", "Digest of the counts: ", tag("code", model.digest()), class_="aside"),
    )
