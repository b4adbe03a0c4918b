"""The kernel's part in a copy, and its twin's, against the same work in plain Python."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tbframe._scan import kernel_or_twin
from tests.test_kernel import quick


@quick
@given(st.lists(st.tuples(st.integers(16, 2**40), st.integers(0, 3), st.integers(0, 3))))
def test_records_are_located(scanner, records):
    offsets, kept, expected, end = [], [], [], 0
    for size, wanted, others in records:
        offsets += [end] * max(wanted + others, 1)
        kept += [end] * wanted
        if wanted:
            expected.append((end, size, others > 0))
        end += size
    found = [np.empty(len(kept), dtype) for dtype in (np.int64, np.int64, bool)]
    offsets, kept = np.array(offsets, np.int64), np.array(kept, np.int64)
    count = kernel_or_twin().locate_records(offsets, end, kept, *found)
    assert list(zip(*(column[:count].tolist() for column in found), strict=True)) == expected


@quick
@given(st.lists(st.tuples(st.integers(-1, 12), st.integers(-1, 5)), max_size=5), st.integers(0, 20))
def test_ranges_are_gathered_or_refused(scanner, ranges, room):
    data, base, target = bytes(range(16)), 2**33, bytearray(room)
    starts, sizes = np.array(ranges, np.int64).reshape(-1, 2).T.copy()
    gather = kernel_or_twin().gather_ranges
    done = gather(memoryview(data), base, starts + base, sizes, memoryview(target))
    expected = b"".join(data[start : start + size] for start, size in ranges)
    if len(expected) <= room and all(0 <= at <= at + size <= len(data) for at, size in ranges):
        assert target[:done] == expected
    else:
        assert done == -1
