"""Whatever happens to the files, the index and a follower agree with a plain scan."""

import os
import shutil
import tempfile
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

import tbframe
from tests.events import T0, flipped, image, joined, scalar, start, tensor, version
from tests.hparams.runs import plugin

PLACES = st.sampled_from(
    ["a/1.tfevents", "a/1.tfevents", "a/2.tfevents", "b/1.tfevents", "a/c/1.tfevents"]
)
FRACTIONS = st.integers(0, 100).map(lambda percent: percent / 100)


class Folder(RuleBasedStateMachine):
    @initialize(
        query=st.sampled_from(
            [{}, {"restarts": "keep"}, {"restarts": "split"}, {"steps": "last"}, {"tags": "b"}]
        ),
        join=st.booleans(),
    )
    def begin(self, query, join):
        self.open = partial(tbframe.Logs, join=join)
        self.scratch = Path(tempfile.mkdtemp())
        self.root, self.query, self.clock, self.unwritten = self.scratch / "logs", query, T0, {}
        for run in ("a", "b", "a/c"):
            (self.root / run).mkdir(parents=True)
        (self.root / "tfevents").write_bytes(version())
        self.logs = self.open(self.root, cache=self.scratch / "cache")
        self.followed = self.logs.read(**query)
        self.follower = self.logs.follow(**query)

    def teardown(self):
        shutil.rmtree(getattr(self, "scratch", ""), ignore_errors=True)

    def records(self, first, count, marker=False):
        """Every file starts with the same record, and names the plugin of tag b only once."""
        parts = [start(first, self.clock)] * marker
        for step in range(first, first + count):
            self.clock += 1
            named = "scalars" if step == 0 else None
            parts += [
                scalar("a", step, self.clock - T0, self.clock),
                tensor("b", step, self.clock, plugin=named, dtype=1, float_val=[step]),
                *[image("i", step, bytes(5000), self.clock)] * (step % 50 == 7),
            ]
        return joined(parts)

    def contents(self, place):
        path = self.root / place
        return path.read_bytes() if path.exists() else b""

    @rule(
        place=PLACES,
        first=st.sampled_from([0, 0, 3, 300, 600]),
        count=st.sampled_from([0, 1, 5, 250]),
        marker=st.booleans(),
        share=FRACTIONS,
    )
    def append(self, place, first, count, marker, share):
        data = self.unwritten.pop(place, b"") if self.contents(place) else version()
        data += self.records(first, count, marker)
        cut = len(data) - int(share * len(data))
        with open(self.root / place, "ab") as file:
            file.write(data[:cut])
        self.unwritten[place] = data[cut:]

    @rule(
        place=PLACES,
        lr=st.integers(1, 2),
        tags=st.sampled_from([1, 100, 300]),
        step=st.integers(0, 1),
    )
    def state_hyperparameters(self, place, lr, tags, step):
        """As ``add_hparams`` does, until a tag is logged again."""
        self.clock += 1
        scores = [scalar(f"score{number}", step, 1, self.clock) for number in range(tags)]
        with open(self.root / place, "ab") as file:
            file.write(
                joined(
                    self.unwritten.pop(place, b""), [plugin(self.clock, lr=lr)] * (not step), scores
                )
            )

    @rule(place=PLACES, share=FRACTIONS)
    def truncate(self, place, share):
        if data := self.contents(place):
            os.truncate(self.root / place, int(share * len(data)))

    @rule(place=PLACES, share=FRACTIONS, keep_mtime=st.booleans())
    def rewrite_at_the_same_size(self, place, share, keep_mtime):
        if data := self.contents(place):
            before = (self.root / place).stat()
            (self.root / place).write_bytes(flipped(data, int(share * (len(data) - 1))))
            if keep_mtime and len(data) < 8192:  # In a larger file a later copy would hide this.
                os.utime(self.root / place, ns=(before.st_atime_ns, before.st_mtime_ns))

    @rule(place=PLACES, count=st.sampled_from([2, 300]))
    def replace_by_rename(self, place, count):
        (self.scratch / "new").write_bytes(version() + self.records(0, count))
        os.replace(self.scratch / "new", self.root / place)

    def can_be_seen(self, source, onto):
        """The docs say that a replacement which differs only in the middle cannot."""
        old, new = self.contents(onto), self.contents(source)
        start = new[: len(old)]
        has_same_ends = (start[:4096], start[-4096:]) == (old[:4096], old[-4096:])
        return new and (start == old or not has_same_ends)

    @rule(source=PLACES, onto=PLACES)
    def copy(self, source, onto):
        if self.can_be_seen(source, onto):
            os.replace(shutil.copy2(self.root / source, self.scratch / "new"), self.root / onto)

    @rule(source=PLACES, onto=PLACES)
    def move(self, source, onto):
        if self.can_be_seen(source, onto):
            os.replace(self.root / source, self.root / onto)

    @rule(place=PLACES)
    def delete(self, place):
        (self.root / place).unlink(missing_ok=True)

    @invariant()
    def all_readers_agree(self):
        plain = self.open(self.root, cache=False)
        if update := self.follower.poll():
            self.followed = update.apply(self.followed)
        cached = self.open(self.root, cache=self.scratch / "cache")
        expected = plain.read(**self.query)
        for frame in (cached.read(**self.query), self.followed, self.follower.frame):
            pd.testing.assert_frame_equal(frame, expected, check_exact=True)
        for table in ("records", "hparams", "runs", "tags", "files"):
            pd.testing.assert_frame_equal(getattr(cached, table)(), getattr(plain, table)())


def test_the_cached_read_always_equals_the_uncached_one():
    limits = settings(
        derandomize=True,
        max_examples=int(os.environ.get("TBFRAME_TEST_EXAMPLES", 12)),
        stateful_step_count=15,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    with warnings.catch_warnings():
        for expected in (
            tbframe.CorruptLogWarning,
            tbframe.HparamsWarning,
            tbframe.RestartWarning,
            tbframe.SelectionWarning,
        ):
            warnings.simplefilter("ignore", expected)
        run_state_machine_as_test(Folder, settings=limits)
