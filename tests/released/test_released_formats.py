"""What a release stored must open, whole, in every later one. Never regenerate these files.

format-1-* were written by commit 7002829. Each has a journal, the last snapshot of the worker that
followed it, and the examples that stand in that model. Some have accents that format 1 did not
compose, so today's fold gives other counts.
"""

import gzip
import json
from datetime import datetime, timedelta
from pathlib import Path

import msgpack
import pytest

from model_store.data import Examples, Outcome
from model_store.model import Model
from model_store.settings import Settings
from model_store.snapshots.format import decode, encode
from model_store.snapshots.store import load
from tests.pipeline import labelled
from tests.worker.journal.in_memory import Group, Log, examples
from worker.journal.lineage import Origin
from worker.journal.replica import Replica
from worker.journal.topic import REQUIRED_CONFIG, Journal

HERE = Path(__file__).parent
each_format = pytest.mark.parametrize("name", sorted(each.name for each in HERE.glob("format-?")))
each_history = pytest.mark.parametrize(
    "name", ["format-1-rebuilt", "format-1-rollback", "format-1-imported"]
)


def stored(name, file):
    return gzip.decompress((HERE / name / f"{file}.gz").read_bytes())


def expected(name):
    return json.loads((HERE / name / "expected.json").read_bytes())


def standing(name):
    return list(map(json.loads, stored(name, "standing.jsonl").splitlines()))


def journal_of(name, first=0):
    log = Log()
    log.values, log.first = msgpack.unpackb(stored(name, "journal.msgpack")), first
    return Journal(log, "journal", create=False)


def todays_model(name):
    model = Model(Settings(**expected(name)["settings"]))
    model.learn(Examples(*([each[key] for each in standing(name)] for key in ("text", "label"))))
    return model


def assert_is_whole(model, origin, name):
    wanted = expected(name)
    assert (model.version, model.digest()) == (wanted["version"], wanted["digest"])
    assert origin.lineage.skips.numbers.runs == ((10, 19),)
    if "erased" in wanted:
        assert origin.cursor.tombstones.covers([wanted["erased"], "kept"]).tolist() == [True, False]
    again = Examples(*([wanted["learned"][field]] for field in ("text", "label", "id")))
    assert model.learn(again).tolist() == [Outcome.REPEAT]


@each_format
def test_a_released_snapshot_opens(name):
    snapshot, wanted = decode(stored(name, "snapshot.msgpack")), expected(name)
    (probabilities,) = snapshot.model.predict([wanted["text"]]).probabilities
    assert probabilities == pytest.approx(wanted["probabilities"], abs=1e-3)
    assert_is_whole(snapshot.model, Origin.of(snapshot.origin), name)


@each_format
def test_a_released_journal_folds_to_the_same_counts(name):
    assert Replica.at_beginning(journal_of(name)).model.version == 0
    journal = journal_of(name, expected(name).get("journal_start", 0))
    replica = Replica.at_beginning(journal).catch_up(journal)
    assert_is_whole(replica.model, replica.origin, name)


@each_history
def test_upgraded_workers_agree_with_and_without_their_stores(name):
    journal, snapshot = journal_of(name), decode(stored(name, "snapshot.msgpack"))
    assert snapshot.model.digest() == expected(name)["digest"]
    kept, new = (Replica.resumed(journal, each).catch_up(journal) for each in (snapshot, None))
    assert kept.model.version == expected(name)["version"]
    assert kept.model.digest() == todays_model(name).digest()
    assert encode(kept.capture()) == encode(new.capture())


@each_history
def test_a_store_whose_journal_has_lost_its_beginning_keeps_its_counts(name):
    snapshot = decode(stored(name, "snapshot.msgpack"))
    journal = journal_of(name, first=3)
    journal.topic_id = Origin.of(snapshot.origin).cursor.topic_id
    replica = Replica.resumed(journal, snapshot).catch_up(journal)
    assert replica.model.digest() == expected(name)["digest"]


@each_history
def test_a_released_snapshot_can_be_rolled_back_to(name, tmp_path):
    group = Group(tmp_path, journal_of(name).cluster)
    group.send(examples(5, 500))
    group.restore(decode(stored(name, "snapshot.msgpack")))
    assert group.snapshot().model.digest() == todays_model(name).digest()


def test_a_released_journal_is_erased_by_id_then_cut_then_erased_again(pipeline):
    name, store = "format-1-rebuilt", pipeline.folder / "store"
    pipeline.create(pipeline.journal, config=REQUIRED_CONFIG)
    pipeline.produce(msgpack.unpackb(stored(name, "journal.msgpack")), pipeline.journal)
    pipeline.create(pipeline.input, config={"message.timestamp.after.max.ms": str(2**62)})
    store.mkdir()
    old = store / "20270104T160000.000000Z-v71.msgpack"
    old.write_bytes(stored(name, "snapshot.msgpack"))
    worker = pipeline.start()
    # Only the example l5 has this word, which the snapshot inside the journal spells too.
    assert any(b"word5\n" in each.value() for each in pipeline.read(pipeline.journal))
    pipeline.command("erase", "--id", "l5", "--yes")
    left = b"".join(each.value() for each in pipeline.read(pipeline.journal))
    assert b"word5\n" not in left
    assert b"word5 " not in left

    # The fixture's own times may lie on either side of this machine's clock.
    last = max(json.loads(line)["time"] for line in pipeline.command("journal").stdout.splitlines())
    cut = datetime.fromisoformat(last) + timedelta(seconds=1)
    pipeline.produce(labelled(10, 80), timestamp=round(cut.timestamp() * 1000))
    worker.wait_version(82)
    report = pipeline.command("erase", "--text-before", cut.isoformat(), "--yes").stdout
    assert "Dropped the text of 69 examples" in report
    pipeline.command("erase", "--id", "l85", "--yes")
    assert len(pipeline.command("journal").stdout.splitlines()) == 9

    kept = [each for each in standing(name) + labelled(10, 80) if each["id"] not in ("l5", "l85")]
    digest = pipeline.learned_digest(kept, "--lexicon", "none")
    for each in (worker, pipeline.start(store="new")):
        each.wait_version(83)
        each.stop()
        assert load(each.store).model.digest() == digest
    assert not old.exists()
