import shutil
import sqlite3
from contextlib import closing

import pytest

from worker.journal.stores import VERDICT_INDEX
from worker.kafka.base import Partition
from worker.verdicts import index as index_module
from worker.verdicts.index import Index

WINDOW = 50_000
OUTPUT = Partition("out", 0)


def add(index, numbers, now=0):
    ids = [f"secret-{number}" for number in numbers]
    kinds = [(f"in/{n % 3}", ("good", None)[n % 2], None) for n in numbers]
    index.add(ids, kinds, [10**12 + number for number in numbers], [now] * len(ids))
    index.positions[OUTPUT] = max(numbers) + 1
    index.save(now)


def offsets(index, number):
    (locations,) = index.find([f"secret-{number}"]).values()
    return [each.offset - 10**12 for each in locations]


def test_every_entry_is_found_after_reopening_and_no_id_is_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(index_module, "_GENERATION_ENTRIES", 700)
    with closing(Index(tmp_path, "topics", WINDOW)) as index:
        for start in range(0, 5000, 500):
            add(index, range(start, start + 500))
    with closing(Index(tmp_path, "topics", WINDOW)) as index:
        assert index.positions == {OUTPUT: 5000}
        assert index.find(f"secret-{n}" for n in range(5001)) == {"secret-5000": []} | {
            f"secret-{n}": [(("in", n % 3), 10**12 + n, ("good", None)[n % 2], None)]
            for n in range(5000)
        }
    assert not any(b"secret" in file.read_bytes() for file in (tmp_path / VERDICT_INDEX).iterdir())


def test_an_id_that_every_tweet_shares_gives_only_the_latest(tmp_path):
    with closing(Index(tmp_path, "topics", WINDOW)) as index:
        index.add(["same"] * 1000, [("in/0", None, None)] * 1000, range(1000), [0] * 1000)
        index.save(0)
        assert [each.offset for each in index.find(["same"])["same"]] == [*range(999, 967, -1)]


def test_the_window_bounds_what_is_found_and_the_disk(tmp_path):
    sizes = []
    for step in range(30):
        with closing(Index(tmp_path, "topics", WINDOW)) as index:
            add(index, range(1000 * step, 1000 * (step + 1)), now=step * WINDOW // 5)
            assert offsets(index, 0) == ([0] if step <= 5 else [])
        sizes.append(sum(file.stat().st_size for file in (tmp_path / VERDICT_INDEX).iterdir()))
    assert sizes[-1] < 1.5 * sizes[5]


@pytest.mark.parametrize("change", [("other topics", WINDOW), ("topics", 2 * WINDOW)])
def test_an_index_of_other_topics_or_another_window_starts_empty(tmp_path, change):
    with closing(Index(tmp_path, "topics", WINDOW)) as index:
        add(index, [1])
    with closing(Index(tmp_path, *change)) as index:
        add(index, [2])
        assert offsets(index, 1) == []


def test_two_workers_on_one_store_keep_apart_and_notice_a_deletion(tmp_path):
    with closing(Index(tmp_path, "t", WINDOW)) as one, closing(Index(tmp_path, "t", WINDOW)) as two:
        add(one, [1])
        add(two, [2])
        assert (offsets(one, 2), offsets(two, 2)) == ([], [2])
        assert two.is_still("t")
        shutil.rmtree(tmp_path / VERDICT_INDEX)
        with closing(Index(tmp_path, "t", WINDOW)):
            assert not one.is_still("t")
            assert not two.is_still("t")


def test_a_damaged_file_fails_once_and_is_replaced(tmp_path):
    with closing(Index(tmp_path, "topics", WINDOW)) as index:
        add(index, [1])
    (file,) = (tmp_path / VERDICT_INDEX).iterdir()
    file.write_bytes(b"?" * 10_000)
    with pytest.raises(sqlite3.DatabaseError):
        Index(tmp_path, "topics", WINDOW)
    with closing(Index(tmp_path, "topics", WINDOW)) as index:
        assert index.positions == {}
