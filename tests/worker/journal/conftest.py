import pytest

from tests.worker.journal.in_memory import Group
from worker.journal import compaction


@pytest.fixture
def group(tmp_path, monkeypatch):
    # Here a rival command runs only inside another's write, so nobody need wait for one.
    monkeypatch.setattr(compaction, "_give_way", lambda *_: None)
    return Group(tmp_path / "store")
