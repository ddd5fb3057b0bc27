import os
import resource
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from model_store.errors import TallybirdError
from model_store.snapshots.format import capture
from model_store.snapshots.store import Store, load
from model_store.snapshots.thinning import worth_keeping
from tests.model_store.samples import trained

HOUR, DAY = 3600, 86400


def at_version(version):
    return capture(trained([("text", "label")] * version, "plain"), None)


def test_the_last_one_saved_is_loaded_whatever_its_version(tmp_path):
    store = Store(tmp_path / "models")
    assert store.load() is None
    saved = [store.save(at_version(version)) for version in (9, 2)]
    assert store.paths() == saved[::-1]
    assert store.load().model.version == 2


def test_a_clock_that_was_set_back_does_not_hide_new_snapshots(tmp_path):
    store = Store(tmp_path)
    store.save(at_version(1)).rename(tmp_path / "29990101T000000.000000Z-v1.msgpack")
    store.save(at_version(2))
    assert store.load().model.version == 2


def test_a_damaged_snapshot_is_reported_and_the_next_older_is_used(tmp_path, caplog):
    store = Store(tmp_path)
    store.save(at_version(1))
    newest = store.save(at_version(2))
    newest.write_bytes(newest.read_bytes()[:-9])
    assert store.load().model.version == 1
    assert newest.name in caplog.text
    assert newest.exists()
    with pytest.raises(TallybirdError, match=f"{newest.name} is damaged"):
        load(newest)


def test_a_missing_store_says_how_to_make_one(tmp_path):
    with pytest.raises(TallybirdError, match="tallybird learn"):
        load(tmp_path / "nothing")


def test_a_write_that_fails_halfway_leaves_the_folder_as_it_was(tmp_path):
    store, second = Store(tmp_path), at_version(2)
    first = store.save(at_version(1))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            store.save(second)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(tmp_path.iterdir()) == [first]


def test_saving_clears_only_what_a_killed_writer_left_long_ago(tmp_path):
    old, current, notes = (tmp_path / name for name in (".a.unfinished", ".b.unfinished", "notes"))
    for path in (old, current, notes):
        path.write_bytes(b"half")
    os.utime(old, (0, 0))
    Store(tmp_path).save(at_version(1))
    assert [path.exists() for path in (old, current, notes)] == [False, True, True]


def test_writers_can_share_a_folder_and_it_stays_small(tmp_path):
    def save_and_load(captured):
        Store(tmp_path).save(captured)
        return Store(tmp_path).load().model.version

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(save_and_load, [at_version(3)] * 40)) == {3}
    assert len(list(tmp_path.iterdir())) <= 6


def test_a_snapshot_a_minute_thins_out_but_yesterday_survives():
    kept = set()
    for now in range(0, 10 * DAY, 60):
        kept = worth_keeping({*kept, now})
        ages = sorted(now - time for time in kept)
        assert len(kept) <= 20
        if now > 2 * DAY:
            assert ages[:3] == [0, 60, 120]
            assert any(HOUR <= age <= 2 * HOUR for age in ages)
            assert any(DAY <= age <= 2 * DAY for age in ages)
            assert all(older - newer <= DAY for newer, older in pairwise(ages))
