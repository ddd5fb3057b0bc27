"""`erase`, on a journal in memory. test_erase_live.py has it on a broker."""

import itertools
import shutil
from contextlib import suppress

import pytest

from model_store.errors import TallybirdError
from model_store.snapshots.format import Snapshot, capture, encode
from model_store.snapshots.store import Store
from tests.worker.journal.in_memory import Example, Group, examples, learned
from worker.journal import stores
from worker.journal.erase import Criteria, erase, preview
from worker.journal.selection import Where
from worker.journal.tombstones import Tombstones
from worker.kafka.base import KafkaFailureError

MARKER = "zebracorn"
BOB = Criteria(where=[Where.parse("author=bob")])


def run(group, criteria=None, **keywords):
    return erase(group.journal, criteria or Criteria(**keywords), group.store)


def with_bob(group):
    """Sends his tweets among others, and gives the others."""
    kept = group.send(examples(20))
    group.send(examples(5, 100, MARKER, author="bob"))
    return kept + group.send(examples(10, 20))


@pytest.mark.parametrize(
    "criteria",
    [BOB, Criteria(containing=["ZebraCorn"]), Criteria(ids=[f"e{n}" for n in range(100, 106)])],
)
def test_the_erased_are_in_no_count_record_or_snapshot(group, criteria):
    kept = with_bob(group)
    group.follower()
    Store(group.store).save(group.worker.capture())
    kept_versions = [line["version"] for line in group.exported("author=ann")]
    group.promote(alpha=2.0)
    written = len(group.log.values)
    assert preview(group.journal, criteria).examples == 5
    assert len(group.log.values) == written

    assert (run(group, criteria).examples, run(group, criteria).examples) == (5, 0)
    assert not group.log.holds(MARKER)
    assert not list(group.store.rglob("*.msgpack"))
    group.assert_model_is(kept, alpha=2.0)
    assert [line["version"] for line in group.exported()] == kept_versions


def test_every_label_of_an_erased_tweet_goes_but_not_another_tweet_with_its_id(group):
    (tweet,) = examples(1, 7, MARKER)
    namesake = Example(tweet.id, "from another file", "good")
    group.send([tweet, namesake, tweet._replace(label="fine", author="bob"), tweet])
    assert preview(group.journal, BOB).examples == run(group, BOB).examples == 3
    group.assert_model_is([namesake])


def test_late_labels_and_replays_do_not_bring_text_back(group):
    anonymous = group.record(examples(3, 50, MARKER, id=None, author="bob"))
    group.follower().append(anonymous)
    kept = with_bob(group)
    run(group, where=BOB.where, ids=["not labelled yet"])
    group.follower().append(anonymous)
    late = [*examples(5, 100, MARKER), Example("not labelled yet", MARKER, "bad")]
    group.send(late + (new := examples(3, 200)))
    assert not group.log.holds(MARKER)
    # A worker that was frozen meanwhile does not know; the fold does, and the next run clears up.
    group.journal.append(group.record(late))
    group.assert_model_is(kept + new)
    assert run(group, BOB).was_unfinished
    assert not group.log.holds(MARKER)


def test_an_earlier_snapshot_or_rebuild_cannot_be_restored(group):
    with_bob(group)
    earlier = [group.snapshot(), group.rebuild().snapshot]
    run(group, BOB)
    for snapshot in earlier:
        with pytest.raises(TallybirdError, match="would bring them back"):
            group.restore(snapshot)
    assert not group.log.holds(MARKER)


def test_skips_and_an_import_outlast_an_erasure(group):
    group.send(examples(4, 300))
    group.restore(Snapshot(learned(imported := examples(9, 400)), None))
    kept = with_bob(group)
    group.promote(skip=["11..13"])
    assert run(group, BOB).has_import
    group.assert_model_is(imported + kept[3:])
    group.promote(unskip=["11..13"], journal_only=True)
    group.assert_model_is(examples(4, 300) + kept)


def test_an_import_counts_neither_skipped_nor_erased_labels_as_set_aside(group):
    kept = with_bob(group)
    group.promote(skip=["1..3"])
    run(group, BOB)
    assert group.restore(Snapshot(learned(examples(9, 400)), None)).set_aside == len(kept) - 3


def test_a_batch_that_waited_through_an_erasure_does_not_bring_text_back(group):
    kept, follower = with_bob(group), group.follower()
    waiting = group.record(examples(5, 100, MARKER) + (new := examples(3, 200)))
    run(group, BOB)
    with suppress(KafkaFailureError):  # Its place in the journal was deleted, so it starts again.
        follower.append(waiting)
    assert not group.log.holds(MARKER)
    group.follower().append(waiting)
    group.assert_model_is(kept + new)


def test_a_tweet_that_comes_during_an_erasure_is_not_half_erased(group):
    with_bob(group)
    (tweet,) = examples(1, 300, "latecomer", author="bob")
    arrivals = [tweet, tweet._replace(label="bad", author="ann")]

    def send_next():
        group.log.before_write = lambda: None
        group.send([arrivals.pop(0)])
        group.log.before_write = send_next if arrivals else lambda: None

    group.log.before_write = send_next
    assert run(group, BOB).examples == 5
    assert run(group, BOB).examples == 2
    assert not group.log.holds("latecomer")


def test_a_label_that_raced_its_tombstone_is_cleared_by_the_next_run(group):
    run(group, ids=["e0"])
    group.journal.append(group.record(examples(1, word=MARKER)))
    run(group, ids=["e0"])
    assert not group.log.holds(MARKER)


def test_a_cut_leaves_an_unfinished_erasure_the_text_that_it_needs(group):
    old = group.send(examples(9, time=1000))
    for record in Tombstones().lacking(["e0"]).records():
        group.journal.append(record)
    run(group, text_before=2000)
    assert run(group, ids=["e0"]).examples == 1
    group.assert_model_is(old[1:])


def test_a_flood_of_unknown_ids_does_not_push_out_the_erased_one(group, monkeypatch):
    for module in ("tombstones", "erase"):
        monkeypatch.setattr(f"worker.journal.{module}.REMEMBERED", 100)
    sent = group.send(examples(9))
    run(group, ids=["e0", *map(str, range(250))])
    group.send(sent[:1])
    group.assert_model_is(sent[1:])


def test_a_phrase_is_found_behind_html_entities(group):
    group.send([Example("a", "Jos&#233; of AT&amp;T", "good")])
    assert preview(group.journal, Criteria(containing=["josé of at&t"])).examples == 1


def test_a_mistyped_field_is_no_empty_erasure(group):
    with_bob(group)
    with pytest.raises(TallybirdError, match=r"no example .* 'auther'.* here author"):
        run(group, where=[Where.parse("auther=bob")])


def test_a_cut_drops_old_text_wherever_it_lies_and_changes_no_model(group):
    old = group.send(examples(10, 500, time=1000))
    kept = with_bob(group)
    old += group.send(examples(10, 600, time=1000))
    (corrected,) = group.send([kept[0]._replace(label="bad", time=1000)])
    before = encode(capture(group.snapshot().model, None))
    assert run(group, text_before=2000).old_examples
    assert encode(capture(group.snapshot().model, None)) == before
    assert not any(group.log.holds(each.id) for each in old)
    assert len(group.exported()) == len(kept) + 5 + 1

    assert run(group, BOB).has_cut
    assert not group.log.holds(MARKER)
    group.assert_model_is([*old, *kept, corrected])
    with pytest.raises(TallybirdError, match="their text was dropped"):
        group.rebuild(preset="plain")
    run(group, text_before=9000)
    assert not group.exported()
    group.assert_model_is([*old, *kept, corrected])


def test_a_cut_with_nothing_old_writes_nothing(group):
    with_bob(group)
    written = len(group.log.values)
    run(group, text_before=2000)
    assert len(group.log.values) == written


def test_a_rollback_and_a_rebuild_reach_across_a_cut_but_not_into_it(group):
    old = group.send(examples(10, time=1000))
    too_early = group.snapshot()
    old += group.send(examples(10, 10, time=1000))
    young = group.send(examples(10, 20))
    yesterday, candidate = group.snapshot(), group.rebuild(skip=["21..25"]).snapshot
    later = group.send(examples(10, 30))
    run(group, text_before=2000)
    with pytest.raises(TallybirdError, match="has since dropped"):
        group.restore(too_early)
    group.restore(candidate)
    group.assert_model_is(old + young[5:] + later)
    group.restore(yesterday)
    group.assert_model_is(old + young[5:])


def test_bytes_that_cannot_be_freed_are_reported_and_freed_later(group):
    with_bob(group)
    group.log.segment_bytes = 1 << 30
    assert not run(group, BOB).is_rolled
    group.log.segment_bytes = 1000
    assert run(group, BOB).is_rolled


def test_a_store_loses_only_its_own_journals_earlier_snapshots(group, tmp_path):
    with_bob(group)
    other = Group(tmp_path / "other")
    other.send(examples(3))
    store = Store(group.store)
    foreign = [store.save(capture(learned(examples(3)), None)), None]
    other.follower(), group.follower()
    foreign[1] = store.save(other.worker.capture())
    own = store.save(group.worker.capture())
    for name in ("mine.msgpack", ".abc.unfinished"):
        shutil.copy(own, group.store / name)
    own.write_bytes(b"damaged" + own.read_bytes())
    (group.store / "notes.msgpack").write_bytes(b"not a snapshot")
    (group.store / stores.VERDICT_INDEX).mkdir()
    assert run(group, BOB).snapshots_deleted == 3
    assert set(group.store.iterdir()) == {*foreign, group.store / "notes.msgpack"}


class KilledError(Exception):
    pass


def kill(group):
    raise KilledError


def skip_three(group):
    group.promote(skip=["1..3"])


def erase_three(group):
    run(group, ids=["e0", "e1", "e2"])


def at_write(group, number, action):
    """Let labels arrive before each write, and `action` happen before one. Gives the labels."""
    arrived, writes = [], itertools.count()

    def interfere():
        group.log.before_write = lambda: None
        arrived.extend(group.send(examples(1, 1000 + len(arrived))))
        if next(writes) == number:
            arrived.extend(group.send(examples(1, 2000)))
            action(group)
        group.log.before_write = interfere

    group.log.before_write = interfere
    return arrived


def interleavings(tmp_path, rival):
    for number in itertools.count():
        group = Group(tmp_path / str(number))
        kept = with_bob(group)
        arrived = at_write(group, number, rival)
        yield group, kept, arrived
        if not any(each.id == "e2000" for each in arrived):
            assert number > 1
            return


@pytest.mark.slow
@pytest.mark.usefixtures("group")
@pytest.mark.parametrize("rival", [kill, skip_three, erase_three])
def test_at_each_write_erase_may_be_killed_or_overtaken(tmp_path, rival):
    for group, kept, arrived in interleavings(tmp_path, rival):
        try:
            run(group, BOB)
        except KilledError:
            run(group, BOB)
        group.log.before_write = lambda: None
        has_acted = rival is not kill and any(each.id == "e2000" for each in arrived)
        assert not group.log.holds(MARKER)
        assert not any(MARKER.encode() in each.read_bytes() for each in group.store.rglob("*.*"))
        group.assert_model_is(kept[3 * has_acted :] + arrived)


@pytest.mark.usefixtures("group")
def test_at_each_write_a_rebuild_may_be_overtaken_by_erase(tmp_path):
    for group, kept, arrived in interleavings(tmp_path, lambda group: run(group, BOB)):
        try:
            skip_three(group)
        except TallybirdError:
            assert not group.log.holds(MARKER)
            skip_three(group)
        group.log.before_write = lambda: None
        run(group, BOB)
        group.assert_model_is(kept[3:] + arrived)
