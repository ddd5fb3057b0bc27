"""`erase` under traffic on a real broker: whole, killed at each step, and beside other commands."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.pipeline import Pipeline, labelled, unlabelled
from tests.support import wait_until
from worker.local.broker import Broker

# The real command line, killed once it has written a record of the type named first.
KILLED_AFTER = """
import os, signal, sys
from worker.cli import main
from worker.journal import records, topic
from worker.kafka.cluster import Cluster

def dying(owner, method, name_of):
    original = getattr(owner, method)
    def wired(self, subject, *rest):
        result = original(self, subject, *rest)
        if name_of(subject) == step:
            method == "append_examples" and next(result)
            os.kill(os.getpid(), signal.SIGKILL)
        return result
    setattr(owner, method, wired)

step = sys.argv.pop(1)
for method in ("append", "append_examples"):
    dying(topic.Journal, method, lambda record: type(record).__name__)
dying(Cluster, "delete_records", lambda _: "deletion")
main()
"""
STEPS = ("Erased", "Chunk", "Restore", "Padding", "Copy", "Chunk", "Checkpoint", "deletion")
QUICK_TIMERS = {
    "log.retention.check.interval.ms": "300",
    "log.initial.task.delay.ms": "0",
    "log.segment.delete.delay.ms": "0",
}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka"), overrides=QUICK_TIMERS) as running:
        yield running


def marker(author):
    return f"zebracorn{author}"


def by(author, start):
    return [
        each | {"text": f"{each['text']} {marker(author)}", "user": {"name": author}}
        for each in labelled(20, start)
    ]


def holds(folder, word):
    def contents(path):
        try:
            return path.read_bytes()
        except FileNotFoundError, IsADirectoryError:
            return b""

    return any(word.encode() in contents(path) for path in folder.rglob("*"))


def in_journal(pipeline, word):
    return any(word.encode() in each.value() for each in pipeline.read(pipeline.journal))


@contextmanager
def traffic(pipeline):
    """Gives the labels that were sent meanwhile."""
    sent, stopping = [], threading.Event()

    def keep_sending():
        while not stopping.wait(0.05):
            sent.extend(labelled(5, start=10_000 + len(sent)))
            pipeline.produce(sent[-5:] + unlabelled(1, len(sent)))

    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(keep_sending)
        try:
            yield sent
        finally:
            stopping.set()
            sending.result()


def start(pipeline, stores, messages):
    pipeline.create(pipeline.input, 2)
    options = ("--remember", "user.name", "--snapshot-every", 0.2)
    workers = [pipeline.launch(*options, store=store) for store in stores]
    pipeline.produce(messages)
    for worker in workers:
        worker.wait_ready().wait_version(len(messages))
        wait_until(lambda worker=worker: holds(worker.store, marker("bob")))
    return workers


def assert_all_have(pipeline, workers, kept, meanwhile):
    """Once the group has taken its whole input, new workers and the running ones."""
    last = unlabelled(1, 10**6)
    for partition in range(2):
        pipeline.produce(last, partition=partition)
    pipeline.predictions(len(meanwhile) // 5 + 2)
    digest = pipeline.learned_digest(kept + meanwhile)
    workers = [*workers, pipeline.start(store="new")]
    for worker in workers:
        worker.wait_version(workers[-1].metric("tallybird_model_version"))
        worker.stop()
        assert pipeline.inspect(worker.store)["digest"] == digest
        assert not holds(worker.store, marker(""))
    assert not in_journal(pipeline, marker(""))


def test_an_author_is_erased_from_every_worker_store_and_disk(broker, tmp_path, client):
    with Pipeline(broker.address, tmp_path, client) as pipeline:
        kept = labelled(300)
        *workers, down = start(pipeline, "abc", kept[:150] + by("bob", 1000) + kept[150:])
        down.stop()
        (segments,) = broker.folder.rglob(f"{pipeline.journal}-0")
        assert holds(segments, marker("bob"))
        erase = ("erase", "--where", "user.name=bob")
        with traffic(pipeline) as meanwhile:
            assert "Would erase 20 examples" in pipeline.command(*erase).stdout
            assert in_journal(pipeline, marker("bob"))
            report = pipeline.command(*erase, "--yes").stdout
            pipeline.produce(by("bob", 1000))
        assert "Erased 20 examples" in report
        assert any(pipeline.input in line and "7 days" in line for line in report.splitlines())
        refusal = pipeline.command("restore", down.store, check=False).stderr
        assert "would bring them back" in refusal
        workers.append(pipeline.start(store="c"))
        assert not holds(down.store, marker("bob"))
        assert_all_have(pipeline, workers, kept, meanwhile)
        wait_until(lambda: not holds(segments, marker("bob")))


def test_erase_is_killed_at_each_step_then_runs_beside_another_and_a_rebuild(pipeline):
    kept = labelled(300)
    workers = start(pipeline, "a", kept + by("bob", 1000) + by("cy", 2000) + by("di", 3000))
    (pipeline.folder / "ids.txt").write_text("\r\n".join(each["id"] for each in by("cy", 2000)))
    notices = [{"delete": {"status": {"id_str": each["id"]}}} for each in by("di", 3000)]
    pipeline.produce([json.dumps(notice).encode() for notice in notices])
    erase_bob = ("erase", "--containing", marker("bob"), "--yes")
    promote = ("rebuild", "--skip-where", "user.name=di", "--promote", "--store", "a")
    with traffic(pipeline) as meanwhile, ThreadPoolExecutor(3) as commands:
        for step in STEPS:
            command = [sys.executable, "-c", KILLED_AFTER, step, *erase_bob]
            killed = subprocess.run(command, env=pipeline.environment, cwd=pipeline.folder)
            assert killed.returncode == -signal.SIGKILL, step
        pipeline.command(*erase_bob)
        assert not in_journal(pipeline, marker("bob"))
        # The rebuild may come too late and be refused; the erasures must not be.
        rivals = [
            commands.submit(pipeline.command, *promote, check=False),
            commands.submit(pipeline.command, "erase", "--ids", "ids.txt", "--yes"),
            commands.submit(pipeline.command, "erase", "--deleted", "--yes", "--store", "a"),
        ]
        for rival in rivals:
            rival.result()
    assert_all_have(pipeline, workers, kept, meanwhile)


def test_five_erasures_at_once_all_finish(pipeline):
    authors, kept = ["bob", "cy", "di", "ed", "flo"], labelled(300)
    theirs = [each for n, author in enumerate(authors, 1) for each in by(author, 1000 * n)]
    workers = start(pipeline, "a", kept + theirs)

    def erase(author):
        pipeline.command("erase", f"--where=user.name={author}", "--yes")

    with traffic(pipeline) as meanwhile, ThreadPoolExecutor(len(authors)) as commands:
        list(commands.map(erase, authors))
    assert_all_have(pipeline, workers, kept, meanwhile)
