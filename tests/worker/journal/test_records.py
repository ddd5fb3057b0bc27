import contextlib
import math

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.errors import TallybirdError
from worker.journal import records
from worker.journal.cursor import Cursor, batches
from worker.journal.lineage import Lineage, Origin
from worker.journal.records import Labelled, Source
from worker.journal.selection import Range

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
SOURCES = [Source("tweets", bytes(16), number) for number in range(3)]


def record_of(places, text="text"):
    count = len(places)
    indexes, offsets = [index for index, _ in places], [offset for _, offset in places]
    return Labelled(
        SOURCES, indexes, offsets, [0] * count, [None] * count, [text] * count, ["a"] * count
    )


def new_cursor():
    return Cursor("journal", bytes(16), 0, 1)


VALID = records.encode(record_of([(0, 1), (1, 2)]))


@seeded
@given(st.binary(max_size=40), st.integers(0, len(VALID)), st.integers(0, 8))
def test_arbitrary_bytes_are_folded_or_cleanly_refused(junk, at, dropped):
    for value in (junk, VALID[:at] + junk, VALID[:at] + junk[:2] + VALID[at + dropped :]):
        cursor = new_cursor()
        with contextlib.suppress(TallybirdError):
            admitted = cursor.admit(0, records.decode(value))
            assert cursor.seen == len(admitted or ())


@seeded
@given(st.lists(st.sampled_from(["plain", "grouped", "long", "foreign", "reset"]), max_size=12))
def test_batches_admit_what_their_records_would_one_by_one(kinds):
    def record(offset, kind):
        examples = record_of([(offset % 3, offset // 4), (2, offset + 9)], "x")
        examples.texts[0] *= 4_000_000 if kind == "long" else 1
        examples.groups = ["en", None] if kind == "grouped" else None
        return {"foreign": None, "reset": records.ResetMark(examples.sources[0])}.get(
            kind, examples
        )

    def rows(admitted):
        return [
            (new.sources[new.source_indexes[row]], new.offsets[row], new.groups and new.groups[row])
            for new in filter(None, admitted)
            for row in range(len(new))
        ]

    entries = [(offset, record(offset, kind)) for offset, kind in enumerate(kinds)]
    singly, together = new_cursor(), new_cursor()
    expected = rows(singly.admit(*entry) for entry in entries)
    assert rows(map(together.admit_all, batches(entries))) == expected
    assert together == singly


def test_a_record_is_plain_msgpack():
    name, version, body = msgpack.unpackb(VALID)
    assert (name, version, body["type"], body["offsets"]) == ("tallybird", 2, "examples", [1, 2])


def test_packing_keeps_every_example_in_order_within_the_limit():
    record = record_of([(0, offset) for offset in range(500)], "x" * 100)
    record.texts[7] = "y" * 4000
    packed = list(records.pack(record, 5000))
    assert max(len(value) for _, value in packed) <= 5000
    assert [t for _, value in packed for t in records.decode(value).texts] == record.texts


@seeded
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5), st.integers(1, 6)), max_size=12))
def test_replays_from_any_earlier_offset_are_admitted_once(writes):
    cursor, ends, admitted = new_cursor(), [0, 0, 0], []
    for position, (index, rewind, count) in enumerate(writes):
        start = max(0, ends[index] - rewind)
        ends[index] = max(ends[index], start + count)
        new = cursor.admit(position, record_of([(index, start + n) for n in range(count)]))
        admitted += zip(new.source_indexes, new.offsets, strict=True)
        stored = Origin(cursor, Lineage()).stored()
        assert Origin.of(msgpack.unpackb(msgpack.packb(stored))).cursor == cursor
    assert sorted(admitted) == [(index, n) for index in range(3) for n in range(ends[index])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5..9", (5, 9, False)),
        ("1970-01-01..1970-01-01", (0, 86_399_999, True)),
        ("2987", (2987, 2987, False)),
        ("5..", (5, math.inf, False)),
        ("..1970-01-01T01:00:01+01:00", (-math.inf, 1000, True)),
        ("1970-01-01T00:00:01.5Z..1970-01-01 00:01", (1500, 60_000, True)),
    ],
)
def test_ranges_are_versions_or_times(text, expected):
    assert Range.parse(text) == (*expected, text)


@pytest.mark.parametrize("text", ["", "9..5", "1..2..3", "20270102..2027-01-03", "a..b"])
def test_a_bad_range_is_refused(text):
    with pytest.raises(TallybirdError, match="range"):
        Range.parse(text)


def test_optional_columns_reach_the_model_with_their_own_rows():
    plain, judged = record_of([(0, 1)]), record_of([(1, 1), (1, 2)])
    judged.served, judged.reviews, judged.vectors = ["a", "b"], [None, "audit"], [b"v", None]
    judged.remembered = [{"author": "ann"}, None]
    joined = Labelled.joined([records.decode(records.encode(each)) for each in (plain, judged)])
    examples = joined.take([2, 0, 1]).for_model()
    assert examples.served == ["b", None, "a"]
    assert examples.reviews == ["audit", None, None]
    assert examples.vectors == [None, None, b"v"]
    assert examples.groups is None
    assert joined.remembered == [None, {"author": "ann"}, None]
