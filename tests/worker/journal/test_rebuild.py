"""`rebuild` and `restore`, on a journal in memory. test_undoing.py has them on a broker."""

import pytest

from model_store.errors import TallybirdError
from model_store.settings import Settings
from model_store.snapshots.format import Snapshot
from model_store.snapshots.store import Store, load
from tests.worker.journal.in_memory import examples, learned
from worker.journal.erase import Criteria, erase
from worker.journal.rebuild import changed_settings


def test_one_annotators_labels_are_skipped_and_marked_but_anothers_agreement_stays(group):
    good, bad = examples(20), examples(10, 20, label="bad", author="bob")
    agreed = bad[0]._replace(author="cy")
    group.send([*good[:10], *bad[:5], *good[10:], *bad[5:], agreed])
    group.promote(skip=["author=bob"])
    group.assert_model_is([*good, agreed])
    assert group.worker.lineage.left_out.versions.runs == ((11, 15), (26, 30))
    assert [line for line in group.exported() if line.get("skipped")] == group.exported(
        "author=bob"
    )
    group.promote(unskip=["author=bob"])
    group.assert_model_is(good + bad)
    assert not group.worker.lineage.left_out.versions


def test_one_version_means_one_example(group):
    sent = group.send(examples(9))
    group.send(sent[:2])
    assert group.rebuild(skip=["9"]).skipped == 1


def test_a_rollback_does_not_bring_back_what_was_skipped_since(group):
    sent = group.send(examples(30))
    yesterday = group.snapshot()
    later = group.send(examples(10, 30))
    today = group.snapshot()
    group.promote(skip=["1..5"])
    assert group.restore(yesterday)[:2] == (10, 5)
    group.assert_model_is(sent[5:])
    group.restore(today)
    group.assert_model_is(sent[5:] + later)


@pytest.mark.parametrize("change", ["skip", "settings", "rollback", "import"])
def test_the_replaced_model_undoes_a_change_and_loses_no_label(group, change):
    sent = group.send(examples(10))
    earlier = group.snapshot()
    sent += group.send(examples(10, 10))
    restored = {
        "skip": lambda: group.promote(skip=["3..15"]),
        "settings": lambda: group.promote(binary=False),
        "rollback": lambda: group.restore(earlier),
        "import": lambda: group.restore(Snapshot(learned(examples(5, 900)), None)),
    }[change]()
    sent += group.send(examples(10, 20))
    version = group.snapshot().model.version
    group.promote(skip=[str(version)])
    for _ in range(25):
        Store(restored.replaced.parent).save(group.worker.capture())
    group.restore(load(restored.replaced))
    group.assert_model_is(sent[:-1])


@pytest.mark.parametrize(
    ("serving", "given", "expected"),
    [
        ({"a": "X"}, {"b": "Y"}, {"a": "X", "b": "Y"}),
        ({"a": "X"}, {"x": "Z"}, {"a": "Z", "x": "Z"}),
        ({"a": "X"}, {"A": "Y"}, {"A": "Y"}),
        ({"a": "X"}, {"a": "X", "b": "X"}, {"a": "X", "b": "X"}),
        ({"a": "b", "b": "a"}, {"a": "b", "b": "a"}, {"a": "b", "b": "a"}),
        ({"a": "b", "b": "a"}, {"a": "c"}, {"a": "b", "b": "c"}),
        ({"a": "X"}, {}, {}),
    ],
)
def test_a_label_map_adds_to_the_one_in_service(serving, given, expected):
    assert changed_settings(Settings(label_map=serving), {"label_map": given}).label_map == expected


def test_the_allowed_classes_follow_a_merge():
    merged = changed_settings(Settings(classes=("a", "b", "c")), {"label_map": {"c": "a"}})
    assert merged.classes == ("a", "b")


@pytest.mark.parametrize(
    ("given", "doubt"),
    [
        ({"label_map": {"fien": "good"}}, "'fien', which is not among good, bad, fine"),
        ({"label_map": {"fine": "goood"}}, "new class 'goood' beside 'good'"),
        ({"classes": ("good", "bad", "fien")}, "'fien', which has no example, and drops fine"),
        ({"label_map": {"fine": "good"}}, None),
        ({"label_map": {"fine": "finer"}}, None),
        ({"classes": ("good", "bad", "fine", "spam")}, None),
        ({"classes": ("good", "bad")}, None),
    ],
)
def test_a_mistyped_class_is_doubted(group, given, doubt):
    group.send(examples(9))
    doubts = group.rebuild(**given).effect.doubts
    assert doubt in doubts[0] if doubt else not doubts


@pytest.mark.parametrize("choice", [{"skip": ["author=cy"]}, {"unskip": ["author=ann"]}])
def test_a_choice_that_matches_nothing_is_refused(group, choice):
    group.send(examples(9))
    with pytest.raises(TallybirdError, match=r"-where author=.* matches no"):
        group.rebuild(**choice)


def test_classes_are_renamed_and_merged_after_an_import_and_a_cut(group):
    group.restore(Snapshot(learned(sent := examples(9, 900)), None))
    sent += group.send(examples(9, time=1000) + examples(9, 9))
    erase(group.journal, Criteria(text_before=2000), group.store)
    group.promote(label_map={"good": "great"})
    group.promote(label_map={"fine": "great", "bad": "poor"})
    sent += group.send(examples(9, 18))
    group.assert_model_is(sent, label_map={"good": "great", "fine": "great", "bad": "poor"})


def test_the_effect_shows_that_skipping_wrong_labels_helps(group):
    group.send(examples(600, 1000, label="bad", author="bob") + examples(150))
    effect = group.rebuild(skip=["author=bob"], alpha=0.5).effect
    assert effect.settings == {"alpha": (1.0, 0.5)}
    assert effect.classes == {"bad": (650, 50), "good": (50, 50), "fine": (50, 50)}
    assert [(each.better, each.examples) for each in effect.scores] == [("A", 149)] * 2


def test_a_merge_is_no_gain_in_itself(group):
    noise = [
        each._replace(text="same", label=["good", "fine"][n % 2])
        for n, each in enumerate(examples(200))
    ]
    group.send(noise)
    accuracy, _ = group.rebuild(label_map={"fine": "good"}).effect.scores
    assert accuracy.a == accuracy.b == 1
