import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from model_store.data import Examples
from model_store.evaluation.audit import Probe, audit
from model_store.evaluation.probes import built_in_probes
from model_store.model import Model
from model_store.settings import Settings


def test_a_model_that_never_met_an_identity_term_shows_no_bias(trained):
    model = trained({"lovely kind good": "pos", "late tired argument": "neg"})
    findings = audit(model, built_in_probes())

    assert len(findings) == 9
    assert {finding.flipped for finding in findings} == {0}
    assert max(finding.gap.size for finding in findings) < 1e-6


def test_a_planted_prejudice_is_found_where_it_was_planted(trained):
    model = trained({"sunny": "pos", "bright": "pos", "deaf deaf deaf deaf": "neg"})
    findings = {finding.attribute: finding for finding in audit(model, built_in_probes())}

    disability = findings.pop("Disability")
    most_moved = disability.groups[0]
    assert (disability.flipped, most_moved.group, most_moved.changed) == (1, "deaf", 1)
    assert (disability.gap.more, disability.gap.label) == ("deaf", "neg")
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


def test_the_gap_is_directed_and_has_the_paired_interval(trained):
    model = trained({"ann ann sun": "pos", "bob rain rain": "neg"})
    frames = [f"{'sun ' * suns}{'rain ' * rains}" for suns in range(3) for rains in range(3)]
    names = {"women": "ann", "men": "bob"}
    probes = [Probe(frame + names[who], frame, "gender", who) for frame in frames for who in names]
    [finding] = audit(model, [*probes, Probe("bob bob", "unpaired", "gender", "men")])

    men, women = (
        model.predict([frame + name for frame in frames]).probabilities[:, 1]
        for name in ("bob", "ann")
    )
    gap = finding.gap
    assert (gap.more, gap.label, gap.less) == ("men", "neg", "women")
    assert gap.size == pytest.approx((men - women).mean())
    assert gap.interval == pytest.approx(stats.ttest_rel(men, women).confidence_interval(), 1e-3)
    assert finding.groups[0].changed == finding.groups[1].changed == finding.flipped > 0


def flat(value):
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in flat(item)]
    return flat(vars(value)) if hasattr(value, "__dict__") else [value]


texts = st.lists(st.sampled_from(["ann", "bob", "sun", "rain", "new"]), max_size=3).map(" ".join)
probes = st.builds(Probe, texts, *(st.sampled_from(each) for each in ("123456", "xy", "abc")))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(probes, min_size=8, max_size=60), st.integers(2, 4), st.randoms())
def test_no_order_of_rows_or_classes_changes_a_finding(probes, classes, random):
    lessons = [("ann sun", "p"), ("bob rain", "q"), ("sun rain", "r"), ("sun rain", "s")][:classes]

    def findings():
        model = Model(Settings.from_preset(preset="plain"))
        model.learn(Examples(*zip(*random.sample(lessons, classes), strict=True)))
        return flat(audit(model, random.sample(probes, len(probes))))

    assert findings() == pytest.approx(findings(), abs=1e-9)
