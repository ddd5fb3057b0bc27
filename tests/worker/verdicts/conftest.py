import pytest

from worker.kafka.base import Partition
from worker.messages.any_shape import Post
from worker.verdicts.verdict import Sent, Verdict


@pytest.fixture
def verdict_at():
    def verdict(offset, label="good", text="", time=0):
        post = Post("id", text, label, None, None)
        return Verdict(Sent(Partition("in", 0), offset, time), post, None, b"{}", None, seen=0)

    return verdict
