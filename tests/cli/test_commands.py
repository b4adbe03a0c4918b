import signal
from pathlib import Path

import pytest

import tbframe
from tests.events import NAME, T0, append, curve, flipped, image, joined, scalar, tensor, write

LOGS = Path("logs")


def test_version_and_help(cli):
    assert cli("--version") == (0, f"tbframe {tbframe.__version__}\n", "")
    for command in ("ls", "export", "tail", "verify", "cache info", "cache clear", "demo"):
        assert command.split()[0] in cli("--help").out
        assert f"example: tbframe {command}" in cli(*command.split(), "--help").out


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("", "required: COMMAND"),
        ("lst logs", "invalid choice: 'lst'"),
        ("ls nowhere", "nowhere' does not exist"),
        ("tail nowhere", "nowhere' does not exist"),
        ("verify empty", "No event files"),
        ("ls s4://bucket", "protocol"),
        ("ls logs --workers 0", "workers=0 is not valid"),
        ("ls logs --storage-option sesame", "use KEY=VALUE"),
        ("ls logs --storage-opts secret=sesame", "unrecognized"),
        ("tail logs --interval -1", "interval=-1.0 is not valid"),
        ("export logs -o out.xlsx", ".parquet"),
        ("export logs -o out.csv --steps 1-5", "'1-5' is not valid"),
        ("export logs -o out.csv --wide --kind text", "Leave one of them out"),
        ("export logs -o missing/out.csv", "'missing/out.csv' cannot be written"),
        ("export logs -o logs/a.tfevents.csv", "would be taken for a log"),
        ("demo logs", "overwrites nothing"),
    ],
)
def test_errors_are_one_line(cli, line, said):
    write(LOGS, curve(range(3)))
    Path("empty").mkdir()
    status, out, err = cli(*line.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert said in err
    assert "sesame" not in err


def test_ls_lists_runs_and_tags(cli):
    write(LOGS / "run10", curve(range(3)), image("picture", 7, b"x"))
    write(LOGS / "run2", curve(range(5, 9)))
    runs, tags = cli("ls", "logs", "--runs"), cli("ls", "logs", "--tags")
    assert [row[:6] for row in runs.rows[1:]] == [
        ["run2", "1", "4", "5", "8", "2023-11-14T22:13:23Z"],
        ["run10", "2", "4", "0", "7", "2023-11-14T22:13:27Z"],
    ]
    assert runs.rows[1][-2:] == ["-", "-"]  # No parent, and no step of a fork.
    assert tags.rows[1:] == [
        ["loss", "scalars", "7", "0", "8", "2"],
        ["picture", "images", "1", "7", "7", "1"],
    ]
    assert cli("ls", "logs").out == f"{runs.out}\n{tags.out}"
    chosen = cli("ls", "logs", "--runs", "run10", "--tags", "l*")
    assert chosen.rows[1:] == [["loss", "scalars", "3", "0", "2", "1"]]


def test_control_characters_never_reach_the_terminal(cli):
    name = "a\x1b[2J\r\n\x9b\u202eb"
    text = tensor(name, 0, plugin="text", dtype=7, string_val=[name.encode()])
    write(LOGS / name, scalar(name, 0, 1), text, b"not a record at all")
    for line in (
        ["ls", "logs"],
        ["ls", "logs", "--runs", "a"],
        ["ls", f"logs/{name}/missing"],
        ["tail", "logs", "--timeout", 0],
        ["tail", "logs", "--timeout", 0, "--kind", "text"],
        ["verify", "logs"],
        ["export", "logs", "-o", f"{name}.csv"],
        ["cache", "info", "--cache", name],
    ):
        shown = "".join(cli(*line)[1:])
        assert r"a\x1b[2J\r\n\x9b\u202eb" in shown
        assert shown.replace("\n", "").isprintable()


def test_verify_exits_with_1_on_damage_only(cli):
    data = joined(curve(range(2000)))
    write(LOGS / "live", data[:-3])
    done = cli("verify", "logs")
    assert (done.status, done.err) == (0, "")
    assert "(incomplete)" in done.out

    # The middle changes as the file grows, which only a full check can see.
    write(LOGS / "live", flipped(data, len(data) - 20_000))
    assert cli("ls", "logs").err == ""
    done = cli("verify", "logs")
    assert done.status == 1
    assert f"logs/live/{NAME}: at byte" in done.out
    assert done.out.endswith(f"Checked 1 file in 1 run, {len(data):,} bytes: 1 problem.\n")
    assert "'tbframe verify' lists what was not; --on-corrupt ignore" in cli("ls", "logs").err


def test_clearing_the_cache_removes_only_our_files(cli, cache_dir):
    for name in "ab":
        write(LOGS / name, curve(range(3)))
    cli("ls", "logs")
    [index] = cache_dir.iterdir()
    theirs = [cache_dir / "thesis.tex", index / "notes.txt"]
    for path in theirs:
        path.write_text("mine")

    assert cli("cache", "info").rows[:2] == [["path", str(cache_dir)], ["files", "2"]]
    assert cli("cache", "clear", "logs/a").out.startswith("Removed 1 log file")
    assert cli("cache", "clear").out.startswith("Removed 1 log file")
    assert {path for path in cache_dir.rglob("*") if path.is_file()} == set(theirs)
    assert cli("cache", "clear", "--cache", "logs").status == 0
    assert len(list(LOGS.glob(f"*/{NAME}"))) == 2


def test_the_cache_can_be_moved_or_left_out(cli, cache_dir):
    write(LOGS, curve(range(3)))
    assert cli("ls", "logs", "--no-cache") == cli("ls", "logs", "--cache", "elsewhere")
    assert ["files", "1"] in cli("cache", "info", "--cache", "elsewhere").rows
    assert not any(cache_dir.iterdir())


def test_the_demo_leaves_its_sweep_where_asked(cli):
    done = cli("demo", "sweep")
    assert done.status == 0
    assert next(row for row in done.rows if row[:1] == ["warm"])[-4] == "0"
    assert len(tbframe.Logs("sweep").runs()) == 12


def test_tail_begins_with_the_last_points(cli):
    write(LOGS / "a", curve(range(5)), curve(range(5), "acc"))
    done = cli("tail", "logs", "-n", 2, "--tags", "loss", "--tags", "lsos", "--timeout", 0)
    assert [row[1:] for row in done.rows[1:]] == [["a", "loss", "3", "3"], ["a", "loss", "4", "4"]]
    assert "No tag matches 'lsos'" in done.err


def test_tail_waits_for_logs_follows_them_and_ends_quietly_on_ctrl_c(spawn, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    process = spawn("tail", logs, "--interval", 0.02, "--timeout", 60)

    def next_row():
        return process.stdout.readline().split()[1:]

    assert process.stderr.readline().startswith("Waiting for logs")
    assert next_row() == ["run", "tag", "step", "value"]
    path = write(logs / "a", scalar("loss", 0, 0.5))
    assert next_row() == ["a", "loss", "0", "0.5"]
    for step in range(1, 6):
        append(path, scalar("loss", step, 0.25))
        assert next_row() == ["a", "loss", str(step), "0.25"]
    write(logs / "a", curve([5, 6], plus=7, time=T0 + 99), name="resumed.tfevents")
    assert [next_row(), next_row()] == [["a", "loss", "5", "12"], ["a", "loss", "6", "13"]]
    assert "takes back 1 value from step 5 on" in process.stderr.readline()
    write(logs / "a", curve([0, 1], plus=3, time=T0 + 999), name="second.tfevents")
    assert [next_row(), next_row()] == [["a", "loss", "0", "3"], ["a", "loss", "1", "4"]]
    assert "In 'a#1': 'loss' at step 5" in process.stderr.readline()
    assert "now in 'a#1'" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert (process.wait(), process.stderr.read()) == (130, "")


def test_a_closed_pipe_gives_no_traceback(spawn, tmp_path):
    write(tmp_path / "a", curve(range(5000)))
    process = spawn("tail", tmp_path, "-n", 5000, "--timeout", 0)
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (141, "")


def test_a_closed_output_is_no_failure(cli, tmp_path, monkeypatch):
    write(tmp_path / "a", curve(range(5)))
    monkeypatch.setattr("sys.stdout", None)
    assert cli("ls", tmp_path) == (0, "", "")


@pytest.mark.parametrize(
    ("name", "format_name"),
    [("vdlrecords.1700000000.log", "VisualDL"), ("wandb/run-1-ab/run-ab.wandb", "W&B")],
)
def test_another_loggers_folder_is_named_for_what_it_is(cli, name, format_name):
    (LOGS / name).parent.mkdir(parents=True)
    (LOGS / name).write_bytes(b"data")
    done = cli("ls", "logs")
    assert done.status == 2
    assert format_name in done.err
    with pytest.raises(FileNotFoundError, match=format_name):
        tbframe.read_tfevents("logs/*")


def test_waiting_beside_another_loggers_files_names_them(cli):
    LOGS.mkdir()
    (LOGS / "vdlrecords.1700000000.log").write_bytes(b"data")
    done = cli("tail", "logs", "--timeout", "0.01")
    assert done.status == 0
    assert "is a VisualDL log" in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["best", "logs", "loss", "min", "--steps", "9:"], "No value of 'loss' is selected"),
        (["plot", "logs", "--by", "lr"], "No run has the hyperparameter 'lr'"),
        (["copy", "logs", "new", "--rename", "loss=a", "--rename", "loss=b"], "two names"),
        (["export", "logs", "--kind", "text", "-o", ""], "no known format"),
        (["export", "logs", "--kind", "text", "-o", "lr0.1"], "end the name in a slash"),
    ],
)
def test_what_cannot_be_meant_is_an_error(cli, arguments, cause):
    write(LOGS / "a", curve(range(5)))
    done = cli(*arguments)
    assert (done.status, done.out) == (2, "")
    assert cause in done.err


def test_wide_characters_keep_columns_in_line(cli):
    write(LOGS, curve([0], "損失"), curve([0], "loss"))
    lines = cli("ls", "logs", "--tags").out.splitlines()
    assert [line.partition("scalars")[0] for line in lines[1:]] == ["loss  ", "損失  "]


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("checkpoint-500/trainer_state.json", 'report_to="tensorboard"'),
        ("detect/train/results.csv", "yolo settings tensorboard=True"),
        ("20240506_155711/vis_data/scalars.json", "TensorboardVisBackend"),
        ("lightning_logs/version_0/metrics.csv", "install tensorboard"),
    ],
)
def test_a_framework_that_wrote_no_event_files_is_told_how_to(cli, name, setting):
    for file in (LOGS / name, LOGS / "a" / "run-ab.wandb"):
        file.parent.mkdir(parents=True)
        file.write_text("{}")
    for command in (["ls"], ["tail", "--timeout", 0]):
        said = cli(*command, "logs").err
        assert name in said
        assert setting in said
    with pytest.raises(FileNotFoundError, match=setting):
        tbframe.read_tfevents("logs/*")
    write(LOGS / "other", curve([0]))
    assert cli("ls", "logs").err == ""
