"""Workers and commands with the real small encoder."""

import json

import msgpack

from model_store.encoder import sentence_encoder
from model_store.snapshots.store import load
from tests.pipeline import labelled

DESCRIBED = ["--classes", "good,bad,fine", "--describe", "good=kind, lovely people"]
TWEETS = [{"id": "1", "text": "Lovely kind crew"}, {"id": "2", "text": "Awful, really bad"}]


def test_a_group_serves_from_day_one_and_agrees_after_a_kill_and_an_erasure(pipeline, encoder):
    options = "--encoder", encoder, *DESCRIBED
    first = pipeline.start(*options, store="first")
    pipeline.produce(TWEETS)
    said = {each["id"]: (each["label"], each["model"]) for each in pipeline.predictions(2)}
    assert said == {"1": ("good", 0), "2": ("bad", 0)}

    messages = labelled(60)
    pipeline.produce(messages)
    first.wait_version(60)
    bodies = [msgpack.unpackb(each.value())[2] for each in pipeline.read(pipeline.journal)]
    vectors = [vector for body in bodies for vector in body.get("vectors", ())]
    assert len(set(vectors)) == 60
    erased = sentence_encoder.load(encoder).encode([messages[7]["text"]])[0]
    assert any(erased in vector for vector in vectors)

    first.kill()
    pipeline.command("erase", "--id", messages.pop(7)["id"], "--yes", "--store", "first")
    assert not any(erased in each.value() for each in pipeline.read(pipeline.journal))
    workers = [pipeline.launch(*options, store=store) for store in ("first", "second")]
    for worker in workers:
        worker.wait_ready().wait_version(61)
        worker.stop()

    digest = pipeline.learned_digest(messages, *options)
    models = [load(worker.store).model for worker in workers]
    assert [model.digest() for model in models] == [digest, digest]
    one, other = (model.predict(["a nice day"]).probabilities.tolist() for model in models)
    assert one == other
    assert models[0].state().encoder["scatter"][-1, -1] == 59 * 1024


def test_rebuild_gives_a_running_worker_an_encoder(pipeline, encoder):
    worker = pipeline.start()
    pipeline.produce(labelled(30))
    worker.wait_version(30)
    pipeline.command("rebuild", "--encoder", encoder, "--promote", "--store", "rebuilt")
    pipeline.produce(TWEETS)
    said = {each["id"]: each["label"] for each in pipeline.predictions(2)}
    assert said == {"1": "good", "2": "bad"}
    worker.stop()
    why = pipeline.command("explain", "splendid", "--store", worker.store)
    assert "(encoder)" in why.stdout


def test_files_are_classified_with_no_model_at_all(pipeline, encoder, tmp_path):
    (file := tmp_path / "tweets.jsonl").write_text("\n".join(map(json.dumps, TWEETS)))
    lines = pipeline.command("classify", file, "--encoder", encoder, *DESCRIBED).stdout
    assert [json.loads(line)["label"] for line in lines.splitlines()] == ["good", "bad"]
