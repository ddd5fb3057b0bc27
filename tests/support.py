"""Helpers shared by the tests."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from worker.local.broker import free_port as free_port

ROOT = Path(__file__).parent.parent
TALLYBIRD = str(Path(sys.executable).with_name("tallybird"))


def unavailable(reason):
    """Skip on a user's machine; fail in CI, which must run everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared(relative):
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        unavailable(f"needs ../shared/{relative}")
    return path


def program(name):
    return shutil.which(name) or unavailable(f"needs the program {name}")


def wait_until(condition, seconds=90):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value
