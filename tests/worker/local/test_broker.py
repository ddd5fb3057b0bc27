import subprocess

from tests.pipeline import Pipeline
from tests.support import TALLYBIRD, free_port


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
