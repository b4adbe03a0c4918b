import base64
import csv
import errno
import io
import json
import math
import os
import signal
import tracemalloc
from pathlib import Path

import pandas as pd
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import tbframe
from tbframe._cli import formats
from tbframe._query import scan
from tests.events import T0, curve, image, scalar, tensor, write

LOGS = Path("logs")
FORMATS = ["parquet", "feather", "csv", "jsonl"]


@pytest.fixture(autouse=True)
def _several_batches(monkeypatch):
    monkeypatch.setattr(scan, "_BATCH_ROWS", 2000)


def lines(path):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return [
        json.loads(line, parse_constant=refuse) for line in Path(path).read_bytes().splitlines()
    ]


def cells(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def load(path, like):
    if path.endswith(("parquet", "feather")):
        return getattr(pd, f"read_{path.rpartition('.')[2]}")(path)
    if path.endswith("csv"):
        frame = pyarrow.csv.read_csv(path).to_pandas()
    else:
        frame = pd.DataFrame(lines(path))
    return frame.astype(like.dtypes)


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--hparams", {"hparams": True}),
        ("--kind histograms --steps 0,100", {"kind": "histograms", "steps": [0, 100]}),
        ("--kind text --restarts keep", {"kind": "text", "restarts": "keep"}),
        (
            "--runs *sgd* --tags val/* --tags train/lr --steps 100:1e3 --max-points 5 --hparam lr",
            {"runs": "*sgd*", "tags": ["val/*", "train/lr"], "steps": slice(100, 1000)}
            | {"max_points": 5, "hparams": ["lr"]},
        ),
    ],
    ids=["hparams", "histograms", "text", "filters"],
)
def test_the_file_holds_what_the_library_reads(cli, sweep, extension, flags, options):
    expected = tbframe.read_tfevents("logs", **options)
    done = cli("export", "logs", "-o", out := f"out.{extension}", *flags.split())
    assert done == (0, "", f"Wrote {len(expected):,} rows to {out}\n")
    assert_frame_equal(load(out, expected), expected, check_exact=True)


@pytest.mark.parametrize("extension", FORMATS)
def test_wide_has_the_columns_of_every_run(cli, monkeypatch, extension):
    monkeypatch.setattr(scan, "_BATCH_ROWS", 1)
    write(LOGS / "lr=1", scalar("loss", 0, 4), scalar("loss", 1, 3), scalar("step", 1, 9))
    write(LOGS / "lr=2", scalar("lr", 5, 0.5))
    cli("export", "logs", "-o", out := f"out.{extension}", "--wide", "--hparams")
    expected = pd.DataFrame(
        {
            "run": pd.Categorical(["lr=1", "lr=1", "lr=2"]),
            "step": [0, 1, 5],
            "loss": [4, 3, math.nan],
            "lr": [math.nan, math.nan, 0.5],
            "tag_step": [math.nan, 9, math.nan],
            "hparam_lr": [1, 1, 2],
        }
    )
    assert_frame_equal(load(out, expected), expected)


def test_hyperparameters_keep_one_type_whichever_runs_have_them(cli, monkeypatch):
    monkeypatch.setattr(scan, "_BATCH_ROWS", 1)
    configs = ["{}", '{"n": 1, "on": true, "act": "relu", "mix": "x"}', '{"mix": [1, 2]}']
    for name, config in zip("abc", configs, strict=True):
        write(LOGS / name, scalar("loss", 0, 1))
        (LOGS / name / "config.json").write_text(config)
    for extension in FORMATS:
        assert cli("export", "logs", "-o", f"out.{extension}", "--hparams").status == 0
    expected = tbframe.read_tfevents("logs", hparams=True).drop(columns="mix")
    for frame in (pd.read_parquet("out.parquet"), pd.read_feather("out.feather")):
        assert frame.pop("mix").tolist()[1:] == ["x", "[1, 2]"]
        assert_frame_equal(frame, expected)
    assert [(row["n"], row["mix"]) for row in lines("out.jsonl")] == [
        (None, None),
        (1, "x"),
        (None, [1, 2]),
    ]


def test_names_stay_text_in_a_spreadsheet_and_numbers_stay_numbers(cli):
    tags = ["=1+1", "+x", "-5", "@SUM(A1)", "\t=1", 'a,"b"\n=c']
    write(LOGS / "=run", [scalar(tag, -1, -2.5) for tag in tags])
    write(LOGS / "plain", scalar("-5", 0, 1))
    (LOGS / "=run/config.json").write_text('{"-k": "=cmd", "mix": -3}')
    (LOGS / "plain/config.json").write_text('{"mix": "@x"}')
    safe = {f"'{tag}" for tag in tags[:-1]} | {tags[-1]}

    cli("export", "logs", "-o", "long.csv", "--hparams")
    header, *rows, last = cells("long.csv")
    assert header[4:] == ["value", "'-k", "mix"]
    assert {row[1] for row in rows} == safe
    assert {(row[0], row[2], *row[4:]) for row in rows} == {("'=run", "-1", "-2.5", "'=cmd", "-3")}
    assert last[5:] == ["", "'@x"]
    cli("export", "logs", "-o", "wide.csv", "--wide")
    assert set(cells("wide.csv")[0][2:]) == safe
    cli("export", "logs", "-o", "out.jsonl")
    assert {row["tag"] for row in lines("out.jsonl")} == set(tags)


def test_values_that_are_not_finite_survive(cli):
    values = [math.inf, -math.inf, math.nan]
    write(LOGS, [scalar("loss", at, value, math.inf) for at, value in enumerate(values)])
    for extension in FORMATS:
        cli("export", "logs", "-o", f"out.{extension}")
    assert repr(pq.read_table("out.parquet")["value"].to_pylist()) == repr(values)
    assert repr(pd.read_csv("out.csv")["value"].tolist()) == repr(values)
    assert [(row["value"], row["wall_time"]) for row in lines("out.jsonl")] == [
        ("Infinity", None),
        ("-Infinity", None),
        (None, None),
    ]


def test_images_are_written_as_bytes_and_tensors_as_json(cli):
    matrix = tensor("t", 0, dtype=1, shape=[1, 2], float_val=[1, 2])
    write(LOGS, image("i", 0, picture := b"\xfb\xff picture"), matrix)
    for extension in FORMATS:
        for kind in ("images", "tensors"):
            assert cli("export", "logs", "-o", f"{kind}.{extension}", "--kind", kind).status == 0
    assert pd.read_parquet("images.parquet")["value"].tolist() == [picture]
    assert base64.b64decode(lines("images.jsonl")[0]["value"]) == picture
    assert cells("images.csv")[1][-1] == "'" + base64.b64encode(picture).decode()
    assert pd.read_feather("tensors.feather")["value"].tolist() == ["[[1.0, 2.0]]"]
    assert lines("tensors.jsonl")[0]["value"] == [[1, 2]]


@pytest.mark.parametrize("flags", [[], ["--wide", "--hparams"]])
def test_no_rows_still_give_the_columns(cli, flags):
    write(LOGS, curve(range(3)))
    for extension in FORMATS:
        done = cli("export", "logs", "-o", f"out.{extension}", "--tags", "lsos", *flags)
        assert done.status == 0
        assert "warning: No tag matches 'lsos'" in done.err
    columns = ["run", "step"] if flags else ["run", "tag", "step", "wall_time", "value"]
    assert cells("out.csv") == [columns] == [list(pd.read_parquet("out.parquet"))]


def test_each_warning_comes_once_for_the_whole_export(cli, monkeypatch):
    monkeypatch.setattr(scan, "_BATCH_ROWS", 1)
    for name in "ab":
        write(LOGS / name, curve(range(5), name), b"not a record at all")
        write(LOGS / name, curve([3, 4], name, plus=0.5, time=T0 + 99), name="later.tfevents")
    damage, restart, _ = cli("export", "logs", "-o", "out.csv", "--tags", "*").err.splitlines()
    assert "Skipped 2 problems in 2 files" in damage
    assert "Dropped 4 values" in restart
    assert "Pass --restarts keep" in restart
    assert cli("export", "logs", "-o", "new.csv", "--on-corrupt", "raise").status == 1
    assert sorted(os.listdir()) == ["logs", "out.csv"]


def fill_the_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize(
    ("mishap", "status"),
    [
        (fill_the_disk, 2),
        (lambda: signal.default_int_handler(signal.SIGINT, None), 130),
        (lambda: signal.raise_signal(signal.SIGTERM), 143),
    ],
)
def test_a_failure_midway_leaves_the_old_file_and_no_other(cli, sweep, monkeypatch, mishap, status):
    Path("out.parquet").write_text("old")
    write_part = formats._ArrowWriter.write

    def write_then_fail(self, frame):
        write_part(self, frame)
        assert Path("out.parquet").read_text() == "old"
        mishap()

    monkeypatch.setattr(formats._ArrowWriter, "write", write_then_fail)
    assert cli("export", "logs", "-o", "out.parquet").status == status
    assert sorted(os.listdir()) == ["logs", "out.parquet"]
    assert Path("out.parquet").read_text() == "old"


def test_memory_follows_a_run_and_not_the_sweep(cli):
    for number in range(40):
        write(LOGS / f"run{number}", scalar("loss", 0, number) * 10_000)
    frame_bytes = tbframe.read_tfevents("logs").memory_usage().sum()
    tracemalloc.start()
    try:
        assert cli("export", "logs", "-o", "out.feather").status == 0
        assert tracemalloc.get_traced_memory()[1] < frame_bytes / 4
    finally:
        tracemalloc.stop()


def test_a_dash_is_standard_output(cli, sweep):
    cli("export", "logs", "-o", "out.csv", "--tags", "val/loss")
    done = cli("export", "logs", "-o", "-", "--tags", "val/loss")
    assert done == (0, Path("out.csv").read_text(), "")


def test_csv_leaves_no_time_zone_for_arrow_to_look_up(cli, monkeypatch):
    writer, schemas = pyarrow.csv.CSVWriter, []
    monkeypatch.setattr(
        pyarrow.csv,
        "CSVWriter",
        lambda file, schema: schemas.append(schema) or writer(file, schema),
    )
    write(LOGS, scalar("loss", 0, 1, T0 + 0.25))
    cli("export", "logs", "-o", "out.csv")
    assert cells("out.csv")[1][3] == "2023-11-14 22:13:20.250000Z"
    assert not any(getattr(field.type, "tz", None) for field in schemas[0])


def test_final_gives_a_run_one_row_though_its_tags_end_at_different_steps(cli):
    write(LOGS / "lr=1", curve(range(10)), curve([3, 7], "val"), curve([0], "test", plus=0.5))
    write(LOGS / "lr=2", curve(range(5)))
    assert cli("export", "logs", "-o", "-", "--final", "--hparams").out.splitlines() == [
        '"run","step","loss","test","val","lr","status"',
        '"lr=1",9,9,0.5,7,1,"finished"',
        '"lr=2",4,4,,,2,"finished"',
    ]
    early = cli("export", "logs", "-o", "-", "--final", "--steps", ":5", "--tags", "val")
    assert early.out.splitlines()[1:] == ['"lr=1",3,3,"finished"']


def test_media_go_to_a_folder_as_files(cli, sweep):
    run = "lr=0.01,optimizer=sgd,seed=0"
    images = tbframe.read_tfevents("logs", kind="images", runs=run)
    done = cli("export", "logs", "-o", "media", "--kind", "images", "--runs", run)
    assert done == (0, "", f"Wrote {len(images)} files to media\n")
    files = sorted(Path("media", run, "samples").iterdir())
    assert [file.read_bytes() for file in files] == [each.read() for each in images["value"]]
    cli("export", "logs", "-o", "gifs/", "--kind", "images", "--runs", run, "--gif")
    assert os.listdir(Path("gifs", run)) == ["samples.gif"]


def test_graphs_are_rows_like_any_other(cli):
    cli(
        "export",
        Path(__file__).parents[1] / "data/writers/tf1",
        "-o",
        "g.jsonl",
        "--kind",
        "graphs",
    )
    assert [(row["name"], row["op"], row["inputs"]) for row in lines("g.jsonl")] == [
        ("one", "Const", [])
    ]


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(("kind", "rows"), [("graphs", 12), ("embeddings", 3)])
def test_graphs_and_embeddings_go_to_every_format(cli, extension, kind, rows):
    models = Path(__file__).parents[1] / "data" / "models"
    assert cli("export", models, "-o", f"out.{extension}", "--kind", kind).status == 0
    frame = load(f"out.{extension}", pd.DataFrame())
    assert len(frame) == rows
    if kind == "embeddings":
        assert str(frame["value"].iloc[-1]) == "[[0.0, 1.0], [2.0, 3.0], [4.0, 5.0]]"


def test_named_hyperparameters_come_beside_the_varying_ones(cli):
    for lr in (1, 2):
        write(LOGS / f"lr={lr},n_layer=4,seed=0", curve([0]))
    done = cli("export", "logs", "-o", "-", "--varying", "--hparam", "n_layer", "--hparam", "lr")
    rows = pd.read_csv(io.StringIO(done.out)).iloc[:, 5:]
    assert rows.to_dict("list") == {"lr": [1, 2], "n_layer": [4, 4]}


@pytest.mark.skipif(os.name == "nt", reason="needs named pipes")
@pytest.mark.parametrize("extension", FORMATS)
def test_a_named_pipe_is_written_to_and_stays(cli, extension):
    write(LOGS, curve(range(3)))
    os.mkfifo(pipe := Path(f"pipe.{extension}"))
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        assert cli("export", "logs", "-o", pipe).status == 0
        cli("export", "logs", "-o", f"file.{extension}")
        assert reader.read() == Path(f"file.{extension}").read_bytes()
    assert pipe.is_fifo()


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_running_out_of_room_names_the_output_and_leaves_nothing(cli, python):
    write(LOGS, curve(range(5000)), image("i", 0, bytes(9000)))
    outputs = [f"out.{extension}" for extension in FORMATS]
    said = python(f"""
        import resource, sys
        from tbframe._cli import main
        frame = tbframe.read_tfevents("logs")
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        for output in {outputs}:
            main(["export", "logs", "--no-cache", "-o", output])
        main(["export", "logs", "--no-cache", "-o", "pictures", "--kind", "images"])
        try:
            frame.tb.to_tfevents("events")
        except OSError as error:
            print(error, file=sys.stderr)
    """).stderr.splitlines()
    for line, name in zip(said, [*outputs, "pictures", "events"], strict=True):
        assert f"{name!r} could not be finished: File too large" in line
    assert os.listdir() == ["logs"]


def test_final_is_the_mean_of_the_episodes_that_ended_at_the_last_step(cli):
    write(LOGS / "a", [scalar("return", step, each) for step in (1, 2) for each in (10, 20, 90)])
    assert cli("export", "logs", "-o", "-", "--final").out.splitlines()[1] == '"a",2,40,"finished"'
