"""Run the bias audit on our sentences or on a user's file."""

import logging
from collections.abc import Iterator
from pathlib import Path

from model_store.errors import TallybirdError
from model_store.evaluation.audit import Finding, Probe, audit
from model_store.evaluation.probes import built_in_probes
from model_store.model import Model
from worker.cli.shared_options import Audit
from worker.files.reader import read_rows
from worker.messages.fields import Fields

log = logging.getLogger(__name__)


def run_audit(model: Model, options: Audit) -> list[Finding]:
    if options.audit is None:
        if options != Audit():
            raise TallybirdError(
                "--audit-text, --audit-frame and --audit-by name the columns of a file; "
                "give it with --audit."
            )
        return audit(model, built_in_probes())
    try:
        findings = audit(model, probes_in(options.audit, options))
    except TallybirdError as error:
        hint = "an audit's columns are named by --audit-text, --audit-frame and --audit-by"
        raise TallybirdError(f"{error} ({hint})") from None
    if not findings:
        raise TallybirdError(
            f"{options.audit}: no two sentences share a frame and differ in group; "
            "check --audit-frame and --audit-by."
        )
    for attribute in sorted(set(options.audit_by) - {finding.attribute for finding in findings}):
        log.warning("%s: no frame has two values of %r; check --audit-by", options.audit, attribute)
    return findings


def probes_in(path: Path, options: Audit) -> Iterator[Probe]:
    columns = tuple(dict.fromkeys(options.audit_frame + options.audit_by))
    fields = Fields(text_field=options.audit_text, keep=columns)
    for rows in read_rows([path], fields, need_labels=False, ignore_labels=True):
        for text, row in zip(rows.texts, rows.kept or (), strict=True):
            frame = repr([row[column] for column in options.audit_frame])
            for attribute in options.audit_by:
                if row[attribute] not in (None, ""):
                    yield Probe(text, frame, attribute, str(row[attribute]))
