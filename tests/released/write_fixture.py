"""Write the fixture of the present format: python -m tests.released.write_fixture

Run it until that format is released, and never after. It needs no broker.
"""

import gzip
import json
import tempfile
from pathlib import Path

import msgpack

from model_store.snapshots.format import encode
from tests.worker.journal.in_memory import Example, Group, examples
from worker.journal.erase import Criteria, erase
from worker.journal.records import FORMAT_VERSION, ResetMark, Source

TEXT = "lovely queue not usual word7 ครับ"
LAST = Example("t", "ดีมากครับ 😀 #win", "good")


def live_through_everything(group):
    """So that the journal ends with every type of record but the one that began it."""
    group.send(examples(5, time=1000) + examples(75, 5))
    group.promote(skip=["10..19"])
    erase(group.journal, Criteria(ids=["e30"], text_before=2000), group.store)
    judged = group.record(examples(2, 80))
    judged.served, judged.reviews = ["good", "good"], ["audit", "unsure"]
    group.follower().append(judged)
    group.promote(label_map={"fine": "usual"})
    erase(group.journal, Criteria(ids=["never labelled"]), group.store)
    group.journal.append(ResetMark(Source("gone", bytes(16), 0)))
    group.send([LAST])
    group.follower()


def main():
    folder = Path(__file__).with_name(f"format-{FORMAT_VERSION}")
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as store:
        live_through_everything(group := Group(Path(store)))
    model, log = group.worker.model, group.log
    expected = {
        "version": model.version,
        "digest": model.digest(),
        "text": TEXT,
        "probabilities": model.predict([TEXT]).probabilities[0].tolist(),
        "learned": {"id": LAST.id, "text": LAST.text, "label": LAST.label},
        "erased": "e30",
        "journal_start": log.first,
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=2, ensure_ascii=False) + "\n")
    # Deleted records keep their places, and the journal's first shows how one begins.
    values = [None if 2 <= at < log.first else value for at, value in enumerate(log.values)]
    files = {"journal": msgpack.packb(values), "snapshot": encode(group.worker.capture())}
    for name, data in files.items():
        (folder / f"{name}.msgpack.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main()
