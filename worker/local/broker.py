"""Apache Kafka on loopback, started from its Maven Central artifacts."""

import base64
import errno
import os
import random
import re
import signal
import socket
import subprocess
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Self

from model_store.errors import TallybirdError
from worker.local.java import java_command

_START_SECONDS = 120
_STOP_SECONDS = 30
_FENCE_SECONDS = 30
# Below those that systems give to outgoing connections.
_PORTS = range(15_000, 32_000)
_MOST_CLAIMS = 100
_claims: list[int] = []


def free_port() -> int:
    """One that stays free until it is listened on, and across a restart."""
    while True:
        address = "127.0.0.1", random.SystemRandom().choice(_PORTS)
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            # Holding its UDP twin keeps other callers, in any process, from choosing it too.
            claim.bind(address)
            socket.create_server(address).close()
        except OSError as error:
            claim.close()
            if error.errno != errno.EADDRINUSE:
                raise
        else:
            _claims.append(claim.detach())
            if len(_claims) > _MOST_CLAIMS:
                socket.close(_claims.pop(0))
            return address[1]


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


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
        self.controller_address = f"127.0.0.1:{free_port()}"
        self.cluster_id = new_cluster_id()
        """For a new folder; an old one keeps its own."""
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
        properties = self._write_properties(self._overrides)
        options = f"--cluster-id={self.cluster_id}", f"--config={properties}"
        if self._launch("kafka.tools.StorageTool", "format", *options).wait():
            raise TallybirdError(f"Kafka cannot use {self.folder}; its log is {self.log_file}")

    def _fence_last_broker(self) -> None:
        """Run the controller alone until it has noticed that the last broker is gone.

        Kafka 4.3 and 4.4 skip the transaction markers of a partition with no leader (KAFKA-20734),
        and readers then hang or see aborted messages. So a running broker must never be fenced.
        """
        quick = {
            "broker.session.timeout.ms": "200",
            "broker.heartbeat.interval.ms": "50",
            "metadata.max.idle.interval.ms": "50",
        }
        self._serve({"process.roles": "controller", "listeners": "", **quick})
        self._logs(b"Fencing broker", _FENCE_SECONDS)
        # That is logged before it is stored, and the next write may have been under way already.
        self._wait_for_metadata_write()
        self._wait_for_metadata_write()
        self.stop()

    def _wait_for_metadata_write(self) -> None:
        def size() -> int:
            segments = self.folder.glob("data/__cluster_metadata-0/*.log")
            return sum(segment.stat().st_size for segment in segments)

        before = size()
        self._reaches(lambda: size() != before, _FENCE_SECONDS)

    def _serve(self, overrides: Mapping[str, str]) -> None:
        self._launch("kafka.Kafka", str(self._write_properties(overrides)))
        if not self._logs(b"Kafka Server started", _START_SECONDS):
            causes = re.findall(r"\w+(?:Exception|Error): .*", self.log_file.read_text("latin-1"))
            cause = f" ({causes[-1]})" if causes else ""
            raise TallybirdError(f"Kafka did not start{cause}; its log is {self.log_file}")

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
        return self._reaches(lambda: phrase in self.log_file.read_bytes(), seconds)

    def _reaches(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition():
            if not self.running or time.monotonic() > deadline:
                return False
            time.sleep(0.1)
        return True

    def _write_properties(self, overrides: Mapping[str, str]) -> Path:
        controller = self.controller_address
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
            # So would a long pause, as when a laptop sleeps.
            "broker.session.timeout.ms": "2000000000",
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
