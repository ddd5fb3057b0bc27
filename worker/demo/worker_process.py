"""The demo's worker: a real `tallybird run` process, watched through its status page."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Self
from urllib.request import ProxyHandler, build_opener

from model_store.errors import TallybirdError
from worker.demo.feed import ANSWER_FIELD
from worker.local.broker import free_port
from worker.messages.fields import Fields

Status = dict[str, Any]

_START_SECONDS = 600
_DIRECT = build_opener(ProxyHandler({}))


class DemoWorker:
    def __init__(self, brokers: str, folder: Path, fields: Fields) -> None:
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}/"
        self._log = folder / "worker.log"
        self._arguments = [
            *("run", "--brokers", brokers, "--http", address, "--store", str(folder / "models")),
            *(f"--keep={name}" for name in ("text", ANSWER_FIELD, *fields.keep)),
            *([f"--slice-by={fields.slice_by}"] if fields.slice_by else []),
            *("--review-below=0.6", "--audit-rate=0.25"),
            "--partitions=1",  # So that the shift reaches the worker at one clear moment.
        ]

    def __enter__(self) -> Self:
        # The user's own settings may describe a real cluster.
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith("TALLYBIRD_")
        }
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-Pc", "from worker.cli import main; main()", *self._arguments],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()  # It has nothing that is worth saving.
        self._process.wait()

    def status(self) -> Status:
        """The status of the worker once it is ready."""
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                with _DIRECT.open(f"{self.url}status.json", timeout=10) as response:
                    status: Status = json.load(response)
                if status["ready"]:
                    return status
            except OSError:
                pass  # Not listening yet.
            time.sleep(0.1)
        last_line = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise TallybirdError(f"the demo's worker stopped or never got ready: {last_line}")
