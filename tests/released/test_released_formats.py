"""What a release stored must open, whole, in every later one. Never regenerate these files."""

import gzip
import json
from pathlib import Path

import msgpack
import pytest

from model_store.data import Examples, Outcome
from model_store.snapshots.format import decode
from model_store.snapshots.store import load
from worker.journal.cursor import Cursor
from worker.journal.topic import REQUIRED_CONFIG

each_release = pytest.mark.parametrize(
    "folder", sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name
)


def assert_is_whole(snapshot, folder):
    expected, model = json.loads((folder / "expected.json").read_bytes()), snapshot.model
    assert (model.version, model.digest()) == (expected["version"], expected["digest"])
    (probabilities,) = model.predict([expected["text"]]).probabilities
    assert probabilities == pytest.approx(expected["probabilities"], abs=1e-3)
    assert Cursor.from_origin(snapshot.origin).lineage.skips == ((10, 19),)
    again = Examples(*([expected["learned"][field]] for field in ("text", "label", "id")))
    assert model.learn(again).tolist() == [Outcome.REPEAT]


@each_release
def test_a_released_snapshot_opens(folder):
    assert_is_whole(decode(gzip.decompress((folder / "snapshot.msgpack.gz").read_bytes())), folder)


@each_release
def test_a_released_journal_folds_to_the_same_model(folder, pipeline):
    records = msgpack.unpackb(gzip.decompress((folder / "journal.msgpack.gz").read_bytes()))
    pipeline.create(pipeline.journal, config=REQUIRED_CONFIG)
    pipeline.produce(records, pipeline.journal)
    pipeline.start().stop()
    assert_is_whole(load(pipeline.folder / "store"), folder)
