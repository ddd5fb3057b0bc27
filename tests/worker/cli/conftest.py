import json
import logging
import sys
from dataclasses import dataclass

import pytest

from worker.cli import main

LESSONS = [
    ("what a lovely sunny day", "pos"),
    ("thank you for the lovely help", "pos"),
    ("shelves are empty again", "neg"),
    ("awful queue and empty shops", "neg"),
]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def error(self):
        """The last line of a run that failed."""
        assert self.status != 0
        return self.err.splitlines()[-1]


@pytest.fixture
def own_logging(monkeypatch):
    """Undo the logging set-up that a command does."""
    loggers = [logging.getLogger(name) for name in (None, "model_store", "worker", "kafka")]
    levels = [logger.level for logger in loggers]
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    yield
    logging.captureWarnings(False)
    for logger, level in zip(loggers, levels, strict=True):
        logger.setLevel(level)


@pytest.fixture
def tallybird(tmp_path, monkeypatch, capfd, own_logging):
    """Run the command in this process, to spare each test the start of numba."""
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"{text},{label}\n" for text, label in LESSONS)
    (tmp_path / "train.csv").write_text(f"text,label\n{rows}")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tallybird", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Result(ending.value.code or 0, *capfd.readouterr())

    return run
