import re
import subprocess
import time

import pytest

from model_store.data import Examples
from model_store.limits import MAX_CLASSES
from model_store.model import Model
from tests.support import ROOT, program
from tests.worker.monitoring.served import TEXTS
from worker.monitoring.catalogue import METRICS, OF_ONE_WORKER, OF_THE_MODEL

AWKWARD = 'a "quoted"\\ label\n} 1'


def test_counters_start_at_zero_and_ratios_start_absent(served):
    samples = served.scrape()
    plain_counters = [n for n, m in METRICS.items() if m.kind == "counter" and not m.labels]
    assert {samples[name,] for name in plain_counters} == {0}
    for outcome in ("labelled", "classified", "skipped", "dead_letter"):
        assert samples["messages_total", outcome] == 0
    assert not [key for key in samples if key[0].endswith("_ratio")]

    served.teach(2)
    samples = served.scrape()
    assert samples["predictions_total", "good"] == samples["confusion_total", "bad", "bad"] == 0


def test_a_worker_with_no_model_yet_can_be_scraped(served):
    served.model = None
    samples = served.scrape()
    assert ("model_version",) not in samples
    assert samples["input_lag_messages",] == 0


def test_swapped_labels_show_as_drift(served):
    served.teach(2_000)
    assert served.scrape()["drift_active",] == 0
    served.teach(200, labels=("bad", "good"))

    samples = served.scrape()
    assert samples["drift_active",] == samples["drift_events_total",] == 1
    assert samples["drift_onset_version",] == 2_001
    assert samples["accuracy_ratio", "recent"] == samples["f1_ratio", "micro", "recent"] == 0.8
    assert samples["drift_ratio", "accuracy"] == pytest.approx(0.2, abs=0.002)
    assert samples["drift_ratio", "macro_f1"] == pytest.approx(
        samples["f1_ratio", "macro", "reference"] - samples["f1_ratio", "macro", "recent"]
    )
    assert samples["confusion_total", "good", "bad"] == 100
    assert samples["last_label_timestamp_seconds",] == pytest.approx(time.time(), abs=60)


def test_a_change_of_input_shows_with_no_labels(served):
    served.teach(20)
    for _ in range(8):
        usual = served.classify([*TEXTS.values()] * 250)
    for _ in range(4):
        strange = served.classify(["awful zork blorp frobnitz"] * 500, groups=["web"] * 500)

    samples = served.scrape()
    assert samples["prediction_mix_ratio", "bad", "reference"] == 0.5
    assert samples["prediction_mix_ratio", "bad", "recent"] == 1
    assert samples["prediction_mix_shift_ratio",] == 0.5
    assert samples["unknown_word_ratio", "reference"] == 0
    assert samples["unknown_word_ratio", "recent"] == 0.75
    assert samples["confidence_ratio", "reference"] == pytest.approx(usual.probabilities.max())
    assert samples["confidence_ratio", "recent"] == pytest.approx(strange.probabilities.max())
    assert samples["predictions_total", "bad"] == 4_000
    assert samples["slice_predictions_total", "bad", "web"] == 2_000


def test_latency_is_counted_for_each_message_that_has_a_timestamp(served):
    now_ms = int(1000 * time.time())
    served.commit(times_ms=[now_ms - 20_000, now_ms - 100_000, -1, now_ms + 10**9], seconds=0.05)
    samples = served.scrape()
    buckets = [samples["end_to_end_duration_seconds_bucket", le] for le in ("10.0", "60.0", "+Inf")]
    assert buckets == [1, 2, 3]
    assert samples["end_to_end_duration_seconds_sum",] == pytest.approx(120, abs=5)
    assert [samples["batch_duration_seconds_bucket", le] for le in ("0.025", "0.05")] == [0, 1]


def test_counters_never_fall_across_a_restore(served):
    served.teach(1_000)
    served.teach(100, labels=("bad", "good"))
    served.classify(["lovely", "awful"])
    before = served.scrape()

    previous, served.model = served.model, Model(served.model.settings)
    served.teach(10, labels=("new", "bad"))
    served.model.succeed(previous)
    served.classify(["lovely"])

    after = served.scrape()
    counters = [key for key in before if key[0].endswith("_total")]
    assert [key for key in counters if after[key] < before[key]] == []
    assert (after["drift_active",], after["predictions_total", "new"]) == (0, 1)


def test_ten_thousand_labels_and_slices_give_a_capped_number_of_series(served):
    names = [f"name{number}" for number in range(10_000)]
    texts = [f"word{chr(0x4E00 + number % MAX_CLASSES)}" for number in range(10_000)]
    served.learn(texts, names, groups=names)
    served.learn(texts * 2, [names[n % 127] for n in range(10_000)] * 2, groups=names * 2)
    served.classify(texts, groups=names)

    samples = served.scrape()
    assert len(samples) < 3_000
    confusion = sum(value for key, value in samples.items() if key[0] == "confusion_total")
    assert confusion == samples["window_labels", "all"] == served.model.version - 1


def test_every_declared_metric_is_exported_and_passes_promtool(served):
    served.teach(1_000, labels=(AWKWARD, "bad"), group=AWKWARD)
    served.teach(100, labels=("bad", AWKWARD))
    for _ in range(5):
        served.classify(["lovely"] * 500, groups=[AWKWARD] * 500)
    served.monitor.snapshot_written(0.1)
    served.model.learn(Examples(["rude"], ["bad"], ["id"], served=["bad"], reviews=["audit"]))

    text = served.request("metrics")[1]
    exported = re.findall(r"^# TYPE (tallybird_\w+) (\w+)$", text, re.MULTILINE)
    assert exported == [(metric.name, metric.kind) for metric in METRICS.values()]
    assert served.scrape()["slice_predictions_total", AWKWARD, AWKWARD] == 2_500
    subprocess.run([program("promtool"), "check", "metrics"], input=text.encode(), check=True)


@pytest.mark.parametrize("metrics", [OF_THE_MODEL, OF_ONE_WORKER])
def test_the_manual_shows_the_catalogue(metrics):
    table = "".join(
        f"| `{metric.name}` | {metric.kind} | {', '.join(metric.labels)} | {metric.meaning} |\n"
        for metric in metrics.values()
    )
    assert f"--- |\n{table}\n" in (ROOT / "docs/monitoring.md").read_text(), table
