"""A copy shows nothing, and to nobody, that its source kept from them."""

import os
import stat

import pytest

import tbframe
from tbframe._copy import copier
from tests.copying.test_embeddings import embed
from tests.events import T0, curve, tensor, write

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs modes")


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def args(text):
    return tensor("args/text_summary", 0, plugin="text", dtype=7, string_val=[text.encode()])


def test_a_private_source_is_private_at_every_moment(tmp_path, monkeypatch):
    embed(run := tmp_path / "logs" / "job" / "run", "words", 1)
    write(run, args('{"lr": 1}'), name="more.tfevents")
    (run.parent / ".hydra").mkdir()
    (run.parent / ".hydra" / "config.yaml").write_text("seed: 1")
    for path in tmp_path.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    seen, transfer = set(), copier.transfer

    def look(*arguments):
        seen.update(map(mode, tmp_path.rglob("*")))
        return transfer(*arguments)

    monkeypatch.setattr(copier, "transfer", look)
    copy = tbframe.Logs(tmp_path / "logs").copy(tmp_path / "copy", kinds=["scalars", "embeddings"])
    assert {"params.json", "config.yaml", "tensors.tsv"} <= {path.name for path in copy.rglob("*")}
    assert seen == set(map(mode, [copy, *copy.rglob("*")])) == {0o600, 0o700}


def test_each_part_follows_its_own_sources(tmp_path):
    logs = tmp_path / "logs"
    for name in ("open", "closed/run", "joined/1"):
        write(logs / name, curve([0, 1]))
    write(logs / "joined/2", curve([2, 3], time=T0 + 99)).chmod(0o640)
    (logs / "closed").chmod(0o750)
    (logs / "open/config.json").write_text("{}")
    (logs / "open/config.json").chmod(0o600)
    copy = tbframe.Logs(logs, join={"both": "joined/*"}).copy(tmp_path / "copy")
    modes = {p.relative_to(copy).as_posix().partition(".")[0]: mode(p) for p in copy.rglob("*")}
    assert modes == {
        "open": 0o755,
        "open/events": 0o644,
        "open/config": 0o600,
        "closed": 0o750,
        "closed/run": 0o750,
        "closed/run/events": 0o644,
        "both": 0o755,
        "both/events": 0o640,
    }


def test_what_one_group_may_read_is_not_opened_to_another(tmp_path):
    (log := write(tmp_path / "logs" / "run", curve([0]))).chmod(0o640)
    others = {12345} if os.geteuid() == 0 else set(os.getgroups()) - {log.stat().st_gid}
    if not others:
        pytest.skip("this user has only one group")
    os.chown(log, -1, others.pop())
    copy = tbframe.Logs(tmp_path / "logs").copy(tmp_path / "copy")
    assert list(map(mode, copy.glob("run/*"))) == [0o600]


@pytest.mark.parametrize("config", ["", "wandb_api_key: open-sesame"])
def test_a_credential_goes_only_where_its_source_is_copied(tmp_path, config):
    write(run := tmp_path / "logs" / "run", args('{"lr": 1, "hub_token": "hunter2"}'), curve([0]))
    (run / "hparams.yaml").write_text(config)
    logs = tbframe.Logs(tmp_path / "logs")
    copy = logs.copy(tmp_path / "copy", kinds="scalars")
    files = {path.name: path.read_bytes() for path in copy.glob("run/*")}
    assert not any(b"hunter2" in data for data in files.values())
    assert b"sesame" not in files["params.json"]
    assert tbframe.Logs(copy).hparams().to_dict() == logs.hparams().to_dict()
    if config:
        assert tbframe.Logs(copy).hparams(["wandb_api_key"]).iloc[0, 1] == "open-sesame"
