import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.journal.spans import Spans

numbers = st.sets(st.integers(1, 30))


def spans_of(members):
    return Spans.of(np.array_split(np.array(sorted(members), np.int64), 3))


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(numbers, numbers, st.integers(1, 30))
def test_spans_behave_as_sets(a, b, count):
    first, second = spans_of(a), spans_of(b)
    assert first | second == spans_of(a | b)
    assert first & second == spans_of(a & b)
    assert first - second == spans_of(a - b)
    assert first.last(count) == spans_of(sorted(a)[-count:])
    assert len(first) == len(a)
    assert set(np.flatnonzero(first.covers(np.arange(40)))) == a
