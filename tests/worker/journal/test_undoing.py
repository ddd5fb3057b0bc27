"""`journal`, `rebuild` and `restore`, with workers running."""

import json
import shlex
import shutil
import threading

from tests.pipeline import Pipeline, labelled, unlabelled
from tests.support import wait_until


def mislabelled(count, start):
    wrong = {"good": "bad", "bad": "fine", "fine": "good"}
    return [each | {"label": wrong[each["label"]]} for each in labelled(count, start)]


def exported(pipeline, *options):
    return list(map(json.loads, pipeline.command("journal", *options).stdout.splitlines()))


def settle(pipeline, worker, count):
    """Stop the worker once it has folded all there is; return its digest."""
    pipeline.produce(unlabelled(1, start=count))
    pipeline.predictions(count)
    worker.stop()
    return pipeline.inspect()["digest"]


def import_model(pipeline, messages, *options):
    file = pipeline.folder / "examples.jsonl"
    file.write_text("".join(json.dumps(message) + "\n" for message in messages))
    pipeline.command("learn", file, "--store", "files", *options)
    return pipeline.command("restore", "files").stdout


def test_wrong_labels_are_noticed_found_and_undone_under_traffic(each_pipeline):
    pipeline = each_pipeline
    workers = [pipeline.launch(store=store) for store in "ab"]
    pipeline.create(pipeline.input, 6, exist_ok=True)
    for batch, version in [(labelled(6000), 6000), (mislabelled(5000, 100_000), 11_000)]:
        assert not any(worker.metric("tallybird_drift_events_total") for worker in workers)
        pipeline.produce(batch)
        for worker in workers:
            worker.wait_version(version)
    assert all(worker.metric("tallybird_drift_events_total") for worker in workers)

    meanwhile, promoted = [], threading.Event()

    def keep_labelling():
        while not promoted.wait(0.02):
            meanwhile.extend(labelled(10, start=6000 + len(meanwhile)))
            pipeline.produce(meanwhile[-10:])

    traffic = threading.Thread(target=keep_labelling)
    traffic.start()
    try:
        wrong = [line["version"] for line in exported(pipeline) if len(line["id"]) == 7]
        pipeline.command("rebuild", "--skip", f"{min(wrong)}..{max(wrong)}", "--promote")
    finally:
        promoted.set()
        traffic.join()

    digest = pipeline.learned_digest(labelled(6000) + meanwhile)
    for worker in workers:
        worker.wait_version(11_000 + len(meanwhile) + 1)
        assert worker.metric("tallybird_drift_active") == 0
    for worker in workers:
        worker.stop()
        assert "Drift alarm: accuracy fell" in worker.log
        assert "The drift alarm of version" in worker.log
    assert "rift alarm" not in pipeline.start(store="new").log
    assert [pipeline.inspect(store)["digest"] for store in "ab"] == [digest, digest]


def test_a_skipped_range_stays_skipped_until_asked_for(pipeline):
    pipeline.create(pipeline.input)
    worker = pipeline.start()
    for batch, moment in [
        (labelled(30), 1_000),
        (labelled(30, 30), 2_000),
        (labelled(30, 60), 3_000),
    ]:
        pipeline.produce(batch, timestamp=1_700_000_000_000 + moment)
    worker.wait_version(90)
    lines = exported(pipeline, "--range", "31..60")
    assert len(lines) == 30
    assert lines[0] == labelled(1, 30)[0] | {
        "version": 31,
        "time": "2023-11-14T22:13:22.000Z",
        "source": f"{pipeline.input}/0/30",
        "outcome": "learned",
    }
    pipeline.command("rebuild", "--skip", f"{lines[0]['time']}..{lines[-1]['time']}", "--promote")
    mistyped = pipeline.command("rebuild", "--label-map", "fien=good", "--promote", check=False)
    assert "not promoted: --label-map names 'fien'" in mistyped.stderr
    report = pipeline.command("rebuild", "--no-binary", "--promote", "--store", "my store").stdout
    assert all(part in report for part in ("binary", "Accuracy", "last 59 labels"))
    pipeline.command(*shlex.split(report.partition("no label lost: tallybird")[2]))
    pipeline.command("rebuild", "--preset", "plain", "--promote")
    kept = labelled(30) + labelled(30, 60)
    assert settle(pipeline, worker, 1) == pipeline.learned_digest(kept, "--preset", "plain")
    assert pipeline.inspect()["skipped_ranges"] == ["31..60"]
    pipeline.command("rebuild", "--unskip", "31..60", "--store", "again")
    everything = pipeline.learned_digest(labelled(90), "--preset", "plain")
    assert pipeline.inspect("again")["digest"] == everything
    assert "sets aside 0" in pipeline.command("restore", "again").stdout
    for mistyped in (["--skip", "1..5", "--skip", "500.."], ["--unskip", "1..5"]):
        refusal = pipeline.command("rebuild", *mistyped, check=False).stderr
        assert f"{mistyped[-1]} matches no" in refusal
    assert len(exported(pipeline, "--range", "2023-11-14..2023-11-14")) == 90


def test_wrong_labels_that_came_twice_are_skipped_twice(pipeline):
    pipeline.create(pipeline.input)
    wrong, good = mislabelled(20, 30), labelled(30) + labelled(10, 50)
    pipeline.produce([*good[:30], *wrong, *good[30:], *wrong, *labelled(2, 30) * 2])
    pipeline.start().wait_version(62)
    pipeline.command("rebuild", "--skip", "31..50", "--store", "again")
    assert pipeline.inspect("again")["digest"] == pipeline.learned_digest(good + labelled(2, 30))


def test_a_rollback_sets_later_labels_aside_and_versions_still_rise(pipeline):
    worker = pipeline.start("--snapshot-every", 0.1)
    pipeline.produce(labelled(30))
    wait_until(lambda: list(worker.store.glob("*.msgpack")) and pipeline.inspect()["version"] == 30)
    shutil.copytree(worker.store, pipeline.folder / "yesterday")
    pipeline.produce(mislabelled(20, 30))
    worker.wait_version(50)
    confusions = worker.metric("tallybird_confusion_total")
    assert "sets aside 20 later labels" in pipeline.command("restore", "yesterday").stdout
    worker.wait_version(51)
    assert worker.metric("tallybird_confusion_total") == confusions
    pipeline.produce(labelled(10, 50))
    worker.wait_version(61)
    digest = pipeline.learned_digest(labelled(30) + labelled(10, 50))
    assert settle(pipeline, worker, 1) == digest
    assert "this one is in store/rebuilt" in pipeline.command("rebuild", "--store", "store").stderr
    assert pipeline.inspect("store/rebuilt")["digest"] == digest


def test_a_rebuild_keeps_an_imported_model_or_says_why_it_cannot(pipeline):
    worker = pipeline.start()
    (lexicon := pipeline.folder / "words.txt").write_text("lovely 1")
    import_model(pipeline, labelled(60), "--lexicon", lexicon)
    pipeline.produce(labelled(30, 60))
    worker.wait_version(91)
    pipeline.command("rebuild", "--skip", "62..91", "--store", "less")
    assert pipeline.inspect("less")["digest"] == pipeline.inspect("files")["digest"]
    lexicon.write_text("lovely -1")
    for change in (["--preset", "plain"], ["--lexicon", "none"], ["--lexicon", lexicon]):
        assert "--journal-only" in pipeline.command("rebuild", *change, check=False).stderr
    pipeline.command("rebuild", "--preset", "plain", "--journal-only", "--promote")
    digest = pipeline.learned_digest(labelled(30, 60), "--preset", "plain")
    assert settle(pipeline, worker, 1) == digest


def test_a_skipped_range_stays_out_of_an_earlier_rebuild_and_past_an_import(pipeline):
    worker = pipeline.start()
    pipeline.produce(labelled(30))
    worker.wait_version(30)
    pipeline.command("rebuild", "--store", "trial")
    for batch, version in [(mislabelled(20, 30), 50), (labelled(10, 50), 60)]:
        pipeline.produce(batch)
        worker.wait_version(version)
    pipeline.command("rebuild", "--store", "tainted")
    pipeline.command("rebuild", "--skip", "31..50", "--promote")
    assert "goes without 20 examples" in pipeline.command("restore", "tainted").stderr
    pipeline.command("restore", "trial")
    digest = pipeline.learned_digest(labelled(30) + labelled(10, 50))
    assert settle(pipeline, worker, 1) == digest
    import_model(pipeline, labelled(5, 1000))
    pipeline.command("rebuild", "--journal-only", "--store", "again")
    assert pipeline.inspect("again")["digest"] == digest


def test_a_rebuild_does_not_learn_again_what_another_journal_had(pipeline, tmp_path):
    anonymous = [{"text": each["text"], "label": each["label"]} for each in labelled(30)]
    pipeline.create(pipeline.input)
    pipeline.start().stop()
    pipeline.produce(anonymous[:20])
    (tmp_path / "staging").mkdir()
    with Pipeline(pipeline.address, tmp_path / "staging") as staging:
        ahead = staging.start("--input", pipeline.input)
        ahead.wait_version(20)
        ahead.stop()
    pipeline.command("restore", ahead.store)
    pipeline.produce(anonymous[20:])
    digest = pipeline.learned_digest(anonymous)
    assert settle(pipeline, pipeline.start(), 1) == digest
    pipeline.command("rebuild", "--store", "again")
    assert pipeline.inspect("again")["digest"] == digest


def test_a_restore_that_reaches_no_worker_says_so(pipeline):
    assert f"{pipeline.journal}, a new journal" in import_model(pipeline, labelled(5))
