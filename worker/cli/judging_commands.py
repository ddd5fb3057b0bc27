"""The commands that score models on labelled files."""

import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from click import Choice, FloatRange, IntRange, argument

from model_store.errors import TallybirdError
from worker.cli.command import command
from worker.cli.parameters import PATH, option
from worker.cli.shared_options import (
    Audit,
    GivenSettings,
    Storage,
    files_argument,
    json_option,
    seed_option,
)
from worker.messages.fields import FileFields
from worker.terminal import print_json

if TYPE_CHECKING:
    from model_store.evaluation.evaluator import Evaluation

log = logging.getLogger(__name__)

by_option = option("--by", "Also score each value of this field apart, such as a language.")
PRECISION = FloatRange(0, 1, min_open=True)
PRECISION_HELP = "For each class, find the lowest confidence that gives this precision."


@command
@files_argument
@by_option
@option("--precision", PRECISION_HELP, type=PRECISION)
@json_option
def evaluate(
    files: list[Path],
    storage: Storage,
    fields: FileFields,
    given: GivenSettings,
    by: str | None,
    precision: float | None,
    json: bool,
) -> None:
    """Score the model on labelled rows, without learning them."""
    from model_store.evaluation.evaluator import evaluate as score
    from worker.cli.sources import examples_of, stored_model

    fields = replace(fields, slice_by=by or fields.slice_by)
    evaluation = score(stored_model(storage.store, given), examples_of(files, fields))
    _check(evaluation, by)
    if json:
        thresholds = {"thresholds": evaluation.thresholds(precision)} if precision else {}
        others = {
            name: value
            for name, value in vars(evaluation).items()
            if name not in ("overall", "curves")
        }
        print_json(vars(evaluation.overall) | others | thresholds)
    else:
        from worker.reports.scores import show_evaluation

        show_evaluation(evaluation, fields.slice_by or "", precision)


@command
@argument("a", type=PATH)
@argument("b", type=PATH)
@files_argument
@option(
    "--metric", "The score to compare.", type=Choice(["macro-f1", "accuracy"]), default="macro-f1"
)
@option("--resamples", "Test sets to draw.", type=IntRange(100, 1_000_000), default=10_000)
@seed_option
@json_option
def compare(
    a: Path,
    b: Path,
    files: list[Path],
    fields: FileFields,
    metric: Literal["macro-f1", "accuracy"],
    resamples: int,
    seed: int,
    json: bool,
) -> None:
    """Test whether model A beats model B, by the paired bootstrap.

    A and B are snapshots or stores. FILES hold labelled rows that neither has learned.
    """
    from model_store.evaluation.bootstrap import bootstrap, paired_outcomes
    from worker.cli.sources import examples_of, stored_model
    from worker.reports.scores import show_comparison

    models = stored_model(a), stored_model(b)
    outcomes, learned = paired_outcomes(*models, examples_of(files, fields))
    for name, count in zip("AB", learned, strict=True):
        _warn_if_learned(name, count, outcomes.total())
    comparison = bootstrap(outcomes, metric, seed, resamples)
    if json:
        print_json(vars(comparison) | {"learned_by_a": learned[0], "learned_by_b": learned[1]})
    else:
        show_comparison(comparison, a, b, learned)


@command
@files_argument
@by_option
@option("--precision", PRECISION_HELP, type=PRECISION, default=0.9)
@option("--out", "The file to write. Default: standard output.", type=PATH)
def card(
    files: list[Path],
    storage: Storage,
    fields: FileFields,
    auditing: Audit,
    by: str | None,
    precision: float,
    out: Path | None,
) -> None:
    """Write a model card with a bias audit, as one HTML file.

    FILES hold the labelled rows to score the model on.
    """
    from model_store.evaluation.evaluator import evaluate as score
    from worker.cli.auditing import run_audit
    from worker.cli.sources import examples_of, stored_model
    from worker.files.reader import Account
    from worker.reports.card.page import Sources, render_card

    out = None if out == Path("-") else out
    if out is None and sys.stdout.isatty():
        raise TallybirdError("The card is a web page; add --out card.html, or redirect it.")
    if out and out.is_file() and not _is_page_or_empty(out):
        raise TallybirdError(f"{out} is not a web page, and would be lost; choose another --out.")
    model = stored_model(storage.store)
    findings = run_audit(model, auditing)
    fields = replace(fields, slice_by=by or fields.slice_by)
    accounts: list[Account] = []
    evaluation = score(model, examples_of(files, fields, accounts))
    _check(evaluation, by)
    sources = Sources(
        test_set=", ".join(path.name for path in files),
        audit_set=auditing.audit.name if auditing.audit else "Tallybird's English templates",
        group_field=fields.slice_by or "",
        rows_left_out=sum(account.bad for account in accounts),
    )
    page = render_card(model, evaluation, findings, sources, precision).encode(errors="replace")
    if out is None:
        sys.stdout.buffer.write(page)
    else:
        out.write_bytes(page)


def _is_page_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(100).strip().lower()
    return not start or start.startswith((b"<!doctype html", b"<html"))


def _check(evaluation: Evaluation, by: str | None) -> None:
    from model_store.evaluation.evaluator import NO_GROUP

    if by and set(evaluation.groups) <= {NO_GROUP}:
        raise TallybirdError(f"No row has a value in the field {by!r}; check --by.")
    _warn_if_learned("The model", evaluation.learned, evaluation.overall.examples)


def _warn_if_learned(who: str, learned: int, rows: int) -> None:
    if learned:
        log.warning(
            "%s has learned %s of these %s rows, which flatters its scores",
            who,
            f"{learned:,}",
            f"{rows:,}",
        )
