"""On an object store, ``checksum="lazy"`` seeks only past what is worth a request."""

import pytest

import tbframe
from tests.events import curve, image, write


@pytest.mark.parametrize("size", [100_000, 3_000_000])
def test_it_seeks_only_where_that_pays(bucket, size):
    count = 30_000_000 // size
    write(bucket.folder, *([*curve([n]), image("i", n, bytes(size))] for n in range(count)))
    costs = {}
    for checksum in (True, "lazy"):
        bucket.proxy.reset()
        frame = tbframe.read_tfevents(
            bucket.url, checksum=checksum, cache=False, storage_options=bucket.options
        )
        assert frame["value"].tolist() == list(range(count))
        costs[checksum] = len(bucket.proxy.log), bucket.proxy.fetched_bytes
    requests, fetched = costs["lazy"]
    if size < 1_000_000:
        assert requests <= costs[True][0] + 1
    else:
        assert requests <= count + 5
        assert fetched < 0.1 * costs[True][1]
