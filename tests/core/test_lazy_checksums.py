"""``checksum="lazy"`` does not read large media, and gives the scalars of ``checksum=True``."""

import random

import pandas as pd
import pytest

import tbframe
from tbframe._cli import main
from tests.events import (
    append,
    curve,
    event,
    flipped,
    image,
    joined,
    read_every_way,
    scalar,
    summary,
    tensor,
    version,
    write,
)

NOISE = random.Random(0).randbytes(200_000)
MEDIA = {
    "image": lambda step, data: image("m", step, data),
    "image tensor": lambda step, data: tensor(
        "m", step, plugin="images", dtype=7, shape=[4], string_val=[b"3", b"2", data, data[::-1]]
    ),
    "audio": lambda step, data: summary(step, tag="m", audio={"encoded_audio_string": data}),
}


def steps_with(form, count, size=None):
    return [
        part
        for step in range(count)
        for part in (
            scalar("a", step, step),
            scalar("b", step, -step),
            MEDIA[form](step, NOISE[:size]),
        )
    ]


@pytest.mark.parametrize("checksum", ["lazy", False])
@pytest.mark.parametrize("form", MEDIA)
def test_large_media_are_not_read_until_opened(logs, form, checksum):
    path = write(logs, version(), steps_with(form, 30))
    opened = tbframe.Logs(logs, checksum=checksum)
    assert opened.stats.bytes_read < 0.05 * path.stat().st_size
    small = "ok" if checksum else "unchecked"
    assert opened.records()["status"].tolist() == [small, *[small, small, "unchecked"] * 30]
    for kind in ("scalars", "audio" if form == "audio" else "images"):
        expected = tbframe.read_tfevents(logs, kind=kind, cache=False)
        pd.testing.assert_frame_equal(read_every_way(logs, kind=kind, checksum=checksum), expected)
    assert opened.read(kind=kind)["value"][0].read() == NOISE


@pytest.mark.parametrize("size", [40_000, len(NOISE)])
def test_a_damaged_image_is_found_on_opening_it_or_by_a_checked_read(logs, size):
    records = steps_with("image", 3, size)
    records[5] = flipped(records[5], size // 2)
    write(logs, records)
    images = read_every_way(logs, kind="images", checksum="lazy")["value"]
    assert images[2].read() == NOISE[:size]
    with pytest.raises(tbframe.LogChangedError, match="damaged"):
        images[1].read()
    checked = tbframe.Logs(logs)
    assert checked.stats.files_scanned == 1
    assert checked.problems()["status"].tolist() == ["bad_checksum"]
    assert tbframe.Logs(logs, checksum="lazy").stats.bytes_read == 0


def test_a_record_that_also_holds_a_scalar_is_checked(logs):
    values = [
        {"tag": "m", "image": {"encoded_image_string": NOISE}},
        {"tag": "a", "simple_value": 7},
    ]
    mixed = [event(step, summary={"value": values}) for step in range(3)]
    write(logs, mixed[:2], flipped(mixed[2], 100_000), curve([3], "a"))
    opened = tbframe.Logs(logs, checksum="lazy", on_corrupt="ignore")
    assert opened.records()["status"].tolist() == ["ok", "ok", "bad_checksum", "ok"]
    assert opened.read()["step"].tolist() == [0, 1, 3]


def test_a_growing_log_stays_lazy(logs):
    data = joined(steps_with("image", 20))
    path = write(logs, data[:1_500_000])
    opened = tbframe.Logs(logs, checksum="lazy")
    append(path, data[1_500_000:])
    assert opened.refresh().stats.files_extended == 1
    assert opened.stats.bytes_read < 0.05 * len(data)
    fresh = tbframe.Logs(logs, checksum="lazy", cache=False)
    pd.testing.assert_frame_equal(opened.records(), fresh.records())
    assert tbframe.Logs(logs, checksum=False).stats.bytes_read == 0


def test_in_the_shell(logs, capsys):
    write(logs, flipped(joined(steps_with("image", 2)), 100_000))
    for flags, is_noticed in ((["--checksum", "lazy"], False), ([], True)):
        main(["export", str(logs), "--tags", "a", "-o", "-", *flags])
        printed = capsys.readouterr()
        assert len(printed.out.splitlines()) == 3
        assert ("bad_checksum" in printed.err) == is_noticed


def damaged(rng, records):
    """Damage a record near its ends, which is where it could matter, or anywhere."""
    at = rng.randrange(len(records))
    whole, decoys = records[at], joined(curve(range(rng.randrange(1, 4)), "decoy"))
    cut = rng.choice([rng.randrange(60), -rng.randrange(1, 60), rng.randrange(1 << 20)]) % len(
        whole
    )
    swallowed = len(joined(records[at + 1 : at + rng.randrange(2, 4)]))
    records[at] = rng.choice(
        [
            flipped(whole, cut, 1 << rng.randrange(8)),
            whole[:cut],
            whole[cut:],
            whole[:cut] + bytes(len(whole) - cut),
            whole[:cut] + decoys + whole[cut:],
            (whole[:cut] + decoys + whole[cut + len(decoys) :])[: len(whole)],
            whole[: -len(decoys)] + decoys,
            whole[: -swallowed or None],  # Torn, and its declared end meets a later record's.
        ]
    )


@pytest.mark.parametrize("form", MEDIA)
def test_scalars_equal_the_checked_ones_under_any_damage(logs, form):
    rng = random.Random(0)
    for number in range(120):
        records = steps_with(form, 4, 34_000)
        for _ in range(rng.randrange(1, 4)):
            records = [each for each in records if each]
            damaged(rng, records)
        write(logs / str(number), records, curve(range(3000) if number == 0 else (), "c"))
    options = {"on_corrupt": "ignore", "cache": False, "restarts": "keep"}
    pd.testing.assert_frame_equal(
        tbframe.read_tfevents(logs, checksum="lazy", **options),
        tbframe.read_tfevents(logs, checksum=True, **options),
    )
