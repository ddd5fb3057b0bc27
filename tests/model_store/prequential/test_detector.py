from statistics import median

import numpy as np
import pytest

from model_store.prequential.detector import ACCEPT_AFTER, BLOCK_LABELS, RECENT_LABELS
from tests.model_store.prequential.streams import Stream


@pytest.mark.parametrize("accuracy", [0.3, 0.6, 0.9, 0.999, 1.0])
def test_a_steady_million_labels_raise_no_alarm(accuracy):
    assert Stream().play(1_000_000, accuracy).alarm_count == 0


def test_young_references_raise_no_alarm():
    assert sum(Stream(seed=seed).play(6_000, 0.6).alarm_count for seed in range(200)) == 0


def test_a_model_that_improves_raises_no_alarm_and_lifts_its_reference():
    report = Stream().play(60_000, np.linspace(0.3, 0.8, 60_000))
    assert report.alarm_count == 0
    assert report.windows()["reference"].accuracy > 0.75


def test_a_sudden_drop_is_caught_soon_and_dated():
    alarms = []
    for seed in range(25):
        stream = Stream(seed=seed)
        stream.play(20_000, 0.65)
        alarms += stream.play(2_000, 0.35).alarms()
    assert [alarm.cause for alarm in alarms] == ["accuracy"] * 25
    assert 0 < median(alarm.raised - 20_000 for alarm in alarms) < 150
    assert median(abs(alarm.onset - 20_000) for alarm in alarms) < 20


def test_shocking_labels_hasten_an_alarm_but_raise_none_while_accuracy_holds():
    def delay(accuracy, surprise):
        stream = Stream()
        stream.play(10_000, 0.65)
        actual, predicted = stream.draw(2_000, accuracy)
        alarms = stream.record(
            actual, predicted, surprise=surprise * (actual != predicted)
        ).alarms()
        return alarms[0].raised - 10_000 if alarms else None

    assert delay(0.45, 3.0) < delay(0.45, 1.0) * 0.7
    assert delay(0.8, 3.0) is None


def test_a_drop_is_caught_after_only_three_hundred_labels():
    stream = Stream()
    stream.play(300, 0.9)
    assert stream.play(100, 0.1).drifting


@pytest.mark.parametrize(("mistakes", "alarms"), [(3, 0), (6, 1)])
def test_a_short_burst_of_mistakes_by_a_flawless_model_raises_an_alarm(mistakes, alarms):
    stream = Stream()
    stream.play(3_000, 1.0)
    stream.play(mistakes, 0.0)
    assert stream.play(500, 1.0).alarm_count == alarms


def test_very_slow_decay_does_not_hide_in_the_reference():
    accuracy = np.linspace(0.8, 0.6, 2_000_000)
    alarms = Stream().play(len(accuracy), accuracy).alarms()
    assert 0.73 < accuracy[alarms[0].raised] < 0.79
    assert len(alarms) > 1


def test_a_small_class_that_collapses_is_caught_by_f1_though_accuracy_holds():
    stream = Stream(shares=(0.6, 0.36, 0.04))
    stream.play(10_000, 0.9)
    report = stream.play(2_000, lambda actual: np.where(actual == 2, 0.0, 0.9375))
    assert [alarm.cause for alarm in report.alarms()] == ["macro_f1"]
    assert abs(report.drift()["accuracy"]) < 0.03


@pytest.mark.parametrize("typos", [1, 9, 15])
def test_a_mistyped_label_does_not_swing_the_f1(typos):
    stream = Stream(shares=(0.4, 0.3, 0.3))
    before = stream.play(10_000, 0.7).windows()["recent"].macro_f1
    stream.classes.append("typo")
    for _ in range(typos):
        stream.record([3], [0])
        report = stream.play(100 // typos, 0.7)
    assert report.windows()["recent"].macro_f1 == pytest.approx(before, abs=0.025)
    assert report.alarm_count == 0


def test_an_alarm_clears_once_a_whole_window_has_recovered():
    stream = Stream()
    reference = stream.play(10_000, 0.7).windows()["reference"]
    assert stream.play(5_000, 0.2).windows()["reference"] == reference
    assert stream.play(RECENT_LABELS // 2, 0.7).drifting
    report = stream.play(3 * RECENT_LABELS, 0.7)
    assert (report.drifting, report.alarm_count) == (False, 1)
    assert 15_500 < report.alarms()[0].until < stream.version


def test_a_lasting_drop_becomes_the_reference_so_that_the_next_is_noticed():
    stream = Stream()
    stream.play(10_000, 0.8)
    assert stream.play(ACCEPT_AFTER * BLOCK_LABELS, 0.6).drifting
    report = stream.play(10_000, 0.6)
    assert not report.drifting
    assert report.windows()["reference"].accuracy == pytest.approx(0.6, abs=0.03)
    assert stream.play(1_000, 0.3).alarm_count == 2


def test_a_lucky_start_is_not_held_against_a_model_for_long():
    stream = Stream()
    stream.play(250, 1.0)
    assert stream.play(100, 0.6).drifting
    report = stream.play(1_100, 0.6)
    assert (report.drifting, stream.play(10_000, 0.6).alarm_count) == (False, 1)


def test_the_alarm_log_keeps_the_latest_in_order():
    stream = Stream()
    stream.play(5_000, 0.9)
    for _ in range(25):
        stream.play(100, 0.0)
        report = stream.play(3_000, 0.95)
    raised = [alarm.raised for alarm in report.alarms()]
    assert (report.alarm_count, len(raised)) == (25, 20)
    assert raised == sorted(raised)
    assert raised[-1] > stream.version - 3_100
