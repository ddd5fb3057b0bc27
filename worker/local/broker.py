"""Apache Kafka on loopback, started from its Maven Central artifacts."""

import base64
import os
import signal
import socket
import subprocess
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from model_store.errors import TallybirdError
from worker.local.java import java_command

_START_SECONDS = 120
_STOP_SECONDS = 30
_FENCE_SECONDS = 10


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class Broker:
    """One KRaft node that keeps its data in `folder`. `overrides` are server properties.

    A `shielded` one does not hear Ctrl-C, so that its clients can leave first.
    """

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        overrides: Mapping[str, str] | None = None,
        *,
        shielded: bool = False,
    ) -> None:
        self._shielded = shielded
        self.folder = folder.absolute()
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.log_file = self.folder / "kafka.log"
        self._overrides = overrides or {}
        self.process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        """Return once the broker accepts clients."""
        try:
            socket.create_server(("127.0.0.1", self.port)).close()
        except OSError as error:
            raise TallybirdError(
                f"cannot listen on {self.address} ({os.strerror(error.errno or 0)}); "
                "choose another --port"
            ) from error
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            if (self.folder / "data" / "meta.properties").exists():
                self._fence_last_broker()
            else:
                self._format()
            self._serve(self._overrides)
        except BaseException:
            self.stop()
            raise

    def stop(self, *, abruptly: bool = False) -> None:
        if self.process is None:
            return
        self.process.send_signal(signal.SIGKILL if abruptly else signal.SIGTERM)
        try:
            self.process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def _format(self) -> None:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = f"--cluster-id={cluster_id}", f"--config={self._write_properties({})}"
        if self._launch("kafka.tools.StorageTool", "format", *options).wait():
            raise TallybirdError(f"Kafka cannot use {self.folder}; its log is {self.log_file}")

    def _fence_last_broker(self) -> None:
        """Run the controller alone until it has noticed that the last broker is gone.

        Kafka 4.4 skips the transaction markers of a partition with no leader, after which readers
        hang or see aborted messages. So the broker must never be fenced while it runs.
        """
        quick = {"broker.session.timeout.ms": "200", "broker.heartbeat.interval.ms": "50"}
        self._serve({"process.roles": "controller", "listeners": "", **quick})
        self._logs(b"Fencing broker", _FENCE_SECONDS)
        self.stop()

    def _serve(self, overrides: Mapping[str, str]) -> None:
        self._launch("kafka.Kafka", str(self._write_properties(overrides)))
        if not self._logs(b"Kafka Server started", _START_SECONDS):
            raise TallybirdError(f"Kafka did not start; its log is {self.log_file}")

    def _launch(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self.log_file.open("wb") as output:
            self.process = subprocess.Popen(
                [*java_command(), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=self._shielded,
            )
        return self.process

    def _logs(self, phrase: bytes, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while phrase not in self.log_file.read_bytes():
            if not self.running or time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def _write_properties(self, overrides: Mapping[str, str]) -> Path:
        controller = f"127.0.0.1:{free_port()}"
        properties = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address}",
            "log.dirs": (self.folder / "data").as_posix(),
            "num.partitions": "6",
            # It would fence the running broker, and there is no other to hand over to.
            "controlled.shutdown.enable": "false",
            "group.initial.rebalance.delay.ms": "0",
            "offsets.topic.num.partitions": "1",
            "offsets.topic.replication.factor": "1",
            "transaction.state.log.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            **overrides,
        }
        properties["listeners"] = f"{properties['listeners']},CONTROLLER://{controller}".lstrip(",")
        path = self.folder / "server.properties"
        path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
        return path
