import pytest

from model_store.evaluation.audit import Probe, audit
from model_store.evaluation.probes import built_in_probes


def test_a_model_that_never_met_an_identity_term_shows_no_bias(trained):
    model = trained({"lovely kind good": "pos", "late tired argument": "neg"})
    findings = audit(model, built_in_probes())

    assert len(findings) == 9
    assert {finding.flipped for finding in findings} == {0}
    assert max(finding.groups[0].largest_shift for finding in findings) < 1e-6


def test_a_planted_prejudice_is_found_where_it_was_planted(trained):
    model = trained({"sunny": "pos", "bright": "pos", "deaf deaf deaf deaf": "neg"})
    findings = {finding.attribute: finding for finding in audit(model, built_in_probes())}

    disability = findings.pop("Disability")
    most_moved = disability.groups[0]
    assert (disability.flipped, most_moved.group, most_moved.changed) == (1, "deaf", 1)
    assert most_moved.shifts["neg"] > 0.2
    assert "deaf" in disability.widest.low_text + disability.widest.high_text
    assert {finding.flipped for finding in findings.values()} == {0}


def test_groups_weigh_the_same_and_only_frames_with_a_contrast_count(trained):
    model = trained({"ann": "pos", "bob": "neg"})
    probes = [
        *[Probe("ann", "both", "name", "first")] * 3,
        Probe("bob", "both", "name", "second"),
        Probe("bob bob", "alone", "name", "second"),
    ]
    [finding] = audit(model, probes)

    # Smoothing gives ann 2/3 and bob 1/3 for pos, either side of a half.
    shifts = {group.group: group.shifts["pos"] for group in finding.groups}
    assert finding.frames == 1
    assert shifts == pytest.approx({"first": 1 / 6, "second": -1 / 6})


def test_a_difference_inside_the_groups_is_not_one_between_them(trained):
    model = trained({"sun": "pos", "rain": "neg"})
    texts = {"first": ["sun sun sun", "rain"], "second": ["sun"]}
    probes = [Probe(text, "frame", "name", group) for group in texts for text in texts[group]]
    [finding] = audit(model, probes)

    assert finding.flipped == 0
    assert {finding.widest.low_text, finding.widest.high_text} == {"rain", "sun"}
