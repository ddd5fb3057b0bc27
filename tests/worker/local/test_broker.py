import os
import subprocess
import sys

import pytest

from model_store.errors import TallybirdError
from tests.faults.harness import BROKER_OVERRIDES
from tests.pipeline import Pipeline
from tests.support import TALLYBIRD, free_port, wait_until
from worker.local import java
from worker.local.broker import Broker


def test_the_broker_command_keeps_its_data_and_its_port_to_itself(tmp_path):
    port = free_port()
    command = [TALLYBIRD, "broker", "--port", str(port), "--dir", tmp_path / "kafka data"]
    for expected in (1, 2):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as broker:
            try:
                assert any("is ready" in line for line in broker.stderr)
                pipeline = Pipeline(f"127.0.0.1:{port}", tmp_path)
                pipeline.create("kept", exist_ok=True)
                pipeline.produce([b"message"], "kept")
                assert len(pipeline.read("kept")) == expected
                second = subprocess.run(command, capture_output=True, text=True)
                assert "choose another --port" in second.stderr
            finally:
                broker.terminate()
        assert broker.returncode == 0


def read_after_a_kill(broker, folder):
    """What a reader sees of a transaction that was open, and of a message after the restart."""
    with Pipeline(broker.address, folder) as pipeline:
        pipeline.create(pipeline.input)
        producer = pipeline.producer(**{"transactional.id": "a", "transaction.timeout.ms": 5000})
        producer.init_transactions()
        producer.begin_transaction()
        producer.produce(pipeline.input, b"left open")
        producer.flush()
        broker.stop(abruptly=True)
        del producer
        broker.start()
        pipeline.produce([b"later"])
        return [each.value() for each in pipeline.wait_for(pipeline.input, 1)]


def test_a_killed_broker_aborts_the_transaction_that_was_open(tmp_path):
    with Broker(tmp_path / "kafka", overrides=BROKER_OVERRIDES) as broker:
        assert read_after_a_kill(broker, tmp_path) == [b"later"]


def test_a_jar_with_the_wrong_checksum_is_not_installed(tmp_path, monkeypatch):
    listed = tmp_path / "jars.sha256"
    listed.write_text(f"{'0' * 64}  org.slf4j:slf4j-simple:1.7.36\n")
    monkeypatch.setattr(java, "_CHECKSUMS", listed)
    monkeypatch.setattr(java, "user_cache", lambda: tmp_path)
    with pytest.raises(TallybirdError, match=r"slf4j-simple.* wrong checksum"):
        java.java_command.__wrapped__()
    assert list(tmp_path.iterdir()) == [listed]


def test_the_download_survives_a_kill_and_a_rival(tmp_path):
    script = """
import subprocess
from worker.local.java import java_command
subprocess.run([*java_command(), "kafka.Kafka", "--version"], check=True)
"""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}

    def start():
        command = [sys.executable, "-c", script]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)

    with start() as killed:
        wait_until(lambda: any(tmp_path.rglob("*.jar")), seconds=300)
        killed.kill()
    with start() as first, start() as second:
        assert first.stdout.read().strip() == second.stdout.read().strip() == "4.4.0"
