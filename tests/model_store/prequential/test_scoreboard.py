from itertools import pairwise

import numpy as np
import pytest
from sklearn import metrics

from model_store.prequential.live_scores import LiveScores, WindowScores
from model_store.prequential.scoreboard import MAX_SLICES, Scoreboard
from tests.model_store.prequential.streams import Stream


def test_scores_agree_with_scikit_learn():
    stream = Stream()
    actual, predicted = stream.draw(5_050, np.linspace(0.5, 0.7, 5_050))
    report = stream.record(actual, predicted)

    spans = {"recent": slice(-1_000, None), "reference": slice(5_000), "all": slice(None)}
    for window, span in spans.items():
        scores, pairs = report.windows()[window], (actual[span], predicted[span])
        assert scores.accuracy == pytest.approx(metrics.accuracy_score(*pairs))
        assert scores.macro_f1 == pytest.approx(metrics.f1_score(*pairs, average="macro"))
    recent = actual[-1_000:], predicted[-1_000:]
    ours = [(c.precision, c.recall, c.f1, c.labels) for c in report.recent_classes().values()]
    assert np.allclose(
        np.transpose(ours), metrics.precision_recall_fscore_support(*recent, average=None)
    )
    assert (report.recent_confusion() == metrics.confusion_matrix(*recent)).all()
    assert (report.lifetime_confusion()[1] == metrics.confusion_matrix(actual, predicted)).all()
    assert report.recent_confidence() == 0.75


def test_a_score_with_no_examples_behind_it_is_absent():
    stream = Stream()
    report = stream.record([0], [-1])
    assert set(report.windows().values()) == {WindowScores(0, None, None)}
    assert report.drift() == {"accuracy": None, "macro_f1": None}

    classes = stream.record([1], [0]).recent_classes()
    assert (classes["class 0"].precision, classes["class 0"].recall) == (0, None)
    assert (classes["class 1"].precision, classes["class 1"].recall) == (None, 0)
    assert classes["class 2"].f1 is None


@pytest.mark.parametrize("seed", range(5))
def test_batching_and_restarts_do_not_change_the_state(seed):
    whole, pieces = Stream(seed=seed), Stream(seed=seed)
    actual, predicted = whole.draw(12_000, np.repeat([0.7, 0.2, 0.7], 4_000))
    groups = [f"group {number}" for number in whole.random.integers(0, 80, 12_000)]
    columns = actual, predicted, groups, list(range(12_000))
    assert whole.record(*columns).alarm_count == 1

    for start, end in pairwise([0, 1, 1, *sorted(whole.random.integers(1, 12_000, 30)), 12_000]):
        pieces.record(*(column[start:end] for column in columns))
        pieces.scoreboard = Scoreboard.from_state(pieces.scoreboard.state())
    assert pieces.scoreboard.board.tobytes() == whole.scoreboard.board.tobytes()
    assert pieces.scoreboard.slices.names == whole.scoreboard.slices.names


@pytest.mark.parametrize("detector", [b"junk", {"recent_actual": [200]}, {"alarm": 7}])
def test_a_broken_state_is_refused(detector):
    with pytest.raises((ValueError, TypeError)):
        Scoreboard.from_state(Scoreboard().state() | {"board": {"detector": detector}})


def test_a_report_does_not_change_with_later_labels():
    stream = Stream()
    report = stream.play(500, 0.5)
    stream.play(500, 0.5)
    assert report.windows()["all"].labels == 500


def test_slices_are_scored_apart_and_capped():
    stream = Stream()
    stream.record([0] * 400, [1] * 200 + [0] * 200, ["en"] * 400)
    stream.record([0, 0], [1, 0], [None, "x" * 10_000])
    slices = stream.record([0] * 1_000, [0] * 1_000, [str(n) for n in range(1_000)]).slices()

    assert (slices["en"].accuracy, slices["en"].recent_accuracy) == (0.5, 1.0)
    assert slices["(none)"].accuracy == 0
    assert len(slices) == MAX_SLICES + 1
    assert max(map(len, slices)) == 200
    assert sum(each.labels for each in slices.values()) == 1_402


def test_a_restore_keeps_the_counters_and_starts_the_detector_afresh():
    old, new = Stream(), Stream(shares=(0.5, 0.5))
    old.play(3_000, 0.9)
    before = old.play(500, 0.1)
    new.classes = ["fresh", "class 1"]
    new.play(3_000, 0.99)

    new.scoreboard.succeed(old.scoreboard, old.classes)
    after = LiveScores(new.scoreboard, new.classes)
    assert (before.drifting, after.drifting, after.alarm_count) == (True, False, 1)
    assert after.windows()["recent"].labels == 0

    names, confusion = new.record([1], [0]).lifetime_confusion()
    expected = np.pad(before.lifetime_confusion()[1], (0, 1))
    expected[1, 4] = 1
    assert names == [*old.classes, "fresh"]
    assert (confusion == expected).all()
    assert new.play(10_000, 0.6).alarm_count == 1


def test_the_history_keeps_the_last_hundred_thousand_labels():
    history = Stream().play(150_000, 0.8).history()
    assert history["version"] == list(range(50_100, 150_001, 100))
    assert np.mean(history["accuracy"]) == pytest.approx(0.8, abs=0.01)


def test_fingerprints_agree_at_different_versions_unless_the_folds_differed():
    actual, predicted = Stream().draw(15_000, 0.7)

    def fingerprint(count, actual=actual, predicted=predicted):
        return Stream().record(actual[:count], predicted[:count]).fingerprints()[10_000]

    def changed(column, row):
        return np.where(np.arange(len(column)) == row, (column + 1) % 4, column)

    assert fingerprint(10_001) == fingerprint(15_000)
    assert fingerprint(10_001) != fingerprint(15_000, actual=changed(actual, 3))
    assert fingerprint(10_001) != fingerprint(15_000, predicted=changed(predicted, 9_990))
    # One near tie, rounded the other way long ago, is forgiven.
    assert fingerprint(10_001) == fingerprint(15_000, predicted=changed(predicted, 3))
