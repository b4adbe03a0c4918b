"""Which settings make two trainings, and what they say of a resume."""

import pytest

from tbframe._hparams import conflicts, resume_of, settings, stated_name

REAL = {
    "drop_path": (0.1, 0.2),
    "data_path": ("/data/2024-01-01_10/a", "/data/2024-01-01_10/b"),
    "data_dir": ("/data/a", "/data/b"),
    "num_train_timesteps": (1000, 500),
    "model": ("yolo11n.pt", "yolo11s.pt"),
    "model_name_or_path": ("/models/llama-7b", "/models/llama-13b"),
    "checkpoint": ("bert-base-uncased", "roberta-base"),
    "weights": ([1, 2], [2, 1]),
    "gradient_checkpointing": (True, False),
    "bidirectional": (True, False),
    "warmup_steps": (100, 200),
    "diffusion.steps": (100, 200),
    "activation": ("<function gelu at 0x7f01a0>", "<function relu at 0x7f01a0>"),
    "env.max_steps": (100, 200),
    "pretrained_ckpt_path": ("/models/a.pt", "/models/b.pt"),
    "train_dir": ("/sets/a", "/sets/b"),
    "lora.rank": (4, 8),
}
INCIDENTAL = {
    "hostname": ("a", "b"),
    "where": ("gpu-node017", "10.0.0.7:29500"),
    "activation": ("<function gelu at 0x7f3a5c1d2e50>", "<function gelu at 0x55d0c1d2e500>"),
    "callbacks": (["<Stop object at 0x7f3a5c1d2e50>"], ["<Stop object at 0x7f0000000010>"]),
    "device": ("cuda:0", "cuda:1"),
    "launched": ("2026-01-01 10:00:00", "2026-01-02 11:00:00"),
    "consumed_train_samples": (0, 512),
    "num_floating_point_operations_so_far": (0, 1e15),
    "iteration": (0, 20),
    "model": ("yolo11n.pt", "runs/detect/train/weights/last.pt"),
    "weights": ("yolov5s.pt", "runs/train/exp/weights/last.pt"),
    "cfg": ("yolov5s.yaml", ""),
    "trainer.max_epochs": (3, 6),
    "trainer/max_steps": (3, 6),
    "resume_from": (None, "a/step_5.pt"),
    "checkpoint": (None, "a/step_5.pt"),
    "output_dir": ("a", "b"),
    "wandb_api_key": ("hunter-a", "hunter-b"),
    "clip": (float("nan"), float("nan")),
}


@pytest.mark.parametrize("key", REAL)
def test_real_settings_conflict(key):
    one, other = ({key: value, "output_dir": "/data"} for value in REAL[key])
    assert conflicts(one, other, parallel=True) == [key]
    assert conflicts(settings(one, "/exp/a/tb"), settings(other, "/exp/b/tb")) == [key]


@pytest.mark.parametrize("key", INCIDENTAL)
def test_incidental_settings_do_not(key):
    one, other = ({key: value} for value in INCIDENTAL[key])
    assert conflicts(one, other) == conflicts(settings(one), settings(other)) == []


def test_a_path_into_the_jobs_own_folder_is_incidental_though_the_logs_were_moved():
    values = {"plots": "/scratch/exp/a/plots", "data": "/data/a", "staged_data": "/tmp/48107/data"}
    assert list(settings(values, "/home/me/exp/a/tensorboard")) == ["data", "staged_data"]
    assert list(settings(values, "/home/me/48107/tb/version_0")) == ["plots", "data"]
    assert list(settings(values | {"out_dir": "/scratch/exp/a"})) == ["data", "staged_data"]


def test_parallel_writers_each_have_a_rank():
    assert conflicts({"rank": 0}, {"rank": 1}) == ["rank"]
    assert conflicts({"rank": 0}, {"rank": 1}, parallel=True) == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (
            {"resume_from": "/exp/1/ckpt/step_5.pt", "lr": 1},
            (["/exp/1/ckpt/step_5.pt"], None, False),
        ),
        ({"ckpt_path": "C:\\logs\\version_0\\a.ckpt"}, (["C:/logs/version_0/a.ckpt"], None, False)),
        ({"resume_from_checkpoint": None}, ([], None, False)),
        ({"resume_from_checkpoint": "none"}, ([], None, False)),
        ({"resume": False, "model": "last.pt"}, ([], None, False)),
        ({"resume": True, "load_from": "w/1/iter_5.pth"}, (["w/1/iter_5.pth"], None, False)),
        ({"resume": False, "load_from": "w/1/iter_5.pth"}, ([], None, True)),
        ({"resume": True, "load_run": "2026.*", "load_checkpoint": "m.*"}, ([], "2026.*", False)),
        ({"resume": False, "load_run": ".*"}, ([], None, True)),
    ],
)
def test_what_a_job_says_of_its_resume(values, expected):
    assert resume_of(values) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"run_name": "lm-0.00003-s1", "exp_name": "lm"}, "lm-0.00003-s1"),
        ({"run_name": "warm100000", "output_dir": "/out/warm100000"}, "warm100000"),
        ({"run_name": "out/a", "output_dir": "out/a/"}, None),
        ({"run_name": "/out/a"}, None),
        ({"run_name": "a_2026-01-01_10-00"}, None),
        ({"run_name": "a-48107", "exp_name": "lm"}, None),
        ({"run_name": "a-77", "slurm_job_id": 77}, None),
        ({"run_name": None}, None),
    ],
)
def test_the_name_that_a_person_gave(values, expected):
    assert stated_name(values) == expected
