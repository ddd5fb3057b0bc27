import os
import subprocess
import sys

from tests.faults.harness import BROKER_OVERRIDES
from tests.pipeline import Pipeline
from tests.support import TALLYBIRD, free_port, wait_until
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


def test_a_killed_broker_aborts_the_transaction_that_was_open(tmp_path):
    with (
        Broker(tmp_path / "kafka", overrides=BROKER_OVERRIDES) as broker,
        Pipeline(broker.address, tmp_path) as pipeline,
    ):
        pipeline.create(pipeline.input)
        producer = pipeline.producer(**{"transactional.id": "a", "transaction.timeout.ms": 2000})
        producer.init_transactions()
        producer.begin_transaction()
        producer.produce(pipeline.input, b"left open")
        producer.flush()
        broker.stop(abruptly=True)
        del producer
        broker.start()
        pipeline.produce([b"later"])
        assert [each.value() for each in pipeline.wait_for(pipeline.input, 1)] == [b"later"]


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
