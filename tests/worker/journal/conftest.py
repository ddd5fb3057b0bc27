import pytest

from tests.worker.journal.in_memory import Group
from worker.journal import topic


@pytest.fixture
def group(tmp_path, monkeypatch):
    # Here a rival command runs only inside another's write, so nobody need wait for one.
    monkeypatch.setattr(topic, "_back_off", lambda *_: None)
    return Group(tmp_path / "store")
