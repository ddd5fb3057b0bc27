"""No Docker engine is needed: Compose checks the file, and its commands run on this machine."""

import json
import os
import re
import shlex
import signal
import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.faults.harness import BROKER_OVERRIDES
from tests.pipeline import WorkerProcess
from tests.support import ROOT, TALLYBIRD, program, wait_until
from tests.worker.local.test_broker import read_after_a_kill
from worker.local.broker import Broker, free_port
from worker.local.java import KAFKA_VERSION, java_command

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
IMAGE_SETTINGS = dict(re.findall(r"(TALLYBIRD_\w+)=(\S+)", DOCKERFILE))
ON_PATH = {"PATH": f"{Path(TALLYBIRD).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def services():
    command = [program("docker-compose"), "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT))["services"]


def test_images_are_pinned_and_ports_stay_on_loopback(services):
    assert set(services) == {"kafka", "worker", "feeder", "prometheus", "grafana"}
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
    images = [service["image"] for service in services.values() if "build" not in service]
    for image in images + re.findall(r"^FROM (\S+)", DOCKERFILE, re.MULTILINE):
        assert re.search(r":v?\d+\.\d+\.\d+", image)
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_the_services_agree_on_addresses_and_paths(services):
    listeners = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    for name in ("worker", "feeder"):
        assert f"//{services[name]['environment']['TALLYBIRD_BROKERS']}," in listeners
    assert services["worker"]["volumes"][0]["target"] == IMAGE_SETTINGS["TALLYBIRD_STORE"]
    port = IMAGE_SETTINGS["TALLYBIRD_HTTP"].removeprefix("0.0.0.0:")
    assert f"port: {port}" in (ROOT / "monitoring/prometheus/prometheus.yml").read_text()
    mount = services["grafana"]["volumes"][0]
    home = services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert Path(home.replace(mount["target"], mount["source"])).is_file()


class ComposeKafka(Broker):
    """The service's command and settings. Of its image, only the paths and ports are replaced."""

    def __init__(self, folder, service):
        super().__init__(folder)
        ports = {"19092": free_port(), "9092": self.port, "9093": free_port()}
        places = {old: str(port) for old, port in ports.items()} | {
            "//:": "//127.0.0.1:",
            "//kafka:": "//127.0.0.1:",
            "$$": "$",
            "/var/lib/kafka/data": str(folder / "data"),
            "/opt/kafka/libs/*": java_command()[-1],
            "/etc/kafka/docker/run": shlex.join([*java_command(), "kafka.Kafka", "properties"]),
        }
        moved = partial(re.sub, "|".join(map(re.escape, places)), lambda found: places[found[0]])
        self.command = list(map(moved, service["command"]))
        self.variables = {name: moved(value) for name, value in service["environment"].items()}

    def _write_properties(self, overrides):
        names = (name.removeprefix("KAFKA_").lower().replace("_", ".") for name in self.variables)
        settings = dict(zip(names, self.variables.values(), strict=True)) | BROKER_OVERRIDES
        (path := self.folder / "properties").write_text(
            "".join(map("{}={}\n".format, settings, settings.values(), strict=True))
        )
        return path

    def _fence_last_broker(self):
        """That is the command's job."""

    def _serve(self, overrides):
        self._write_properties(overrides)
        with self.log_file.open("wb") as log:
            environment = os.environ | self.variables
            self.process = subprocess.Popen(
                self.command, env=environment, cwd=self.folder, stdout=log, stderr=log
            )
        assert self._logs(b"Kafka Server started", 300), self.log_file.read_text()


def test_after_a_kill_its_kafka_aborts_the_transaction_that_was_open(services, tmp_path):
    with ComposeKafka(tmp_path, services["kafka"]) as kafka:
        assert read_after_a_kill(kafka, tmp_path) == [b"later"]


def test_everything_that_the_image_copies_exists():
    copied = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert "constraints.txt" in copied
    assert [name for name in copied if not (ROOT / name).exists()] == []


def test_the_step_that_compiles_the_kernels_runs(tmp_path):
    [step] = re.findall(r"^RUN (tallybird .+)", DOCKERFILE, re.MULTILINE)
    subprocess.run(step, shell=True, check=True, cwd=tmp_path, env=os.environ | ON_PATH)


def test_the_worker_and_feeder_run_with_their_commands_and_environments(services, pipeline):
    def environment(name):
        """As in the container, but for the broker's address, the topics and the paths."""
        return IMAGE_SETTINGS | services[name]["environment"] | pipeline.environment | ON_PATH

    command = [TALLYBIRD, *services["worker"]["command"]]
    folder = pipeline.folder
    worker = WorkerProcess(command, environment("worker"), folder / "models", folder / "log")
    pipeline.workers.append(worker)
    worker.wait_ready()
    _, *check = services["worker"]["healthcheck"]["test"]
    check = [part.replace("http://127.0.0.1:9877", worker.url) for part in check]
    subprocess.run(check, check=True, env=environment("worker"))

    command = services["feeder"]["entrypoint"] + services["feeder"]["command"]
    with subprocess.Popen(command, env=environment("feeder"), start_new_session=True) as feeder:
        try:
            worker.wait_version(100)
            wait_until(lambda: worker.metric("tallybird_messages_total", outcome="classified"))
        finally:
            os.killpg(feeder.pid, signal.SIGTERM)
    assert worker.metric("tallybird_messages_total", outcome="dead_letter") == 0
