"""What frameworks and people call things. The names are from the frameworks' sources and logs."""

import pytest

from tbframe import _conventions as conventions
from tbframe._conventions.frameworks import FRAMEWORKS

#: For each framework, calls and their answers. A new framework needs an entry.
HABITS = {
    "Lightning": [
        ("is_bookkeeping", "hp_metric", True),
        ("is_log_folder", "version_12", True),
        ("role_of", "ckpt_path", "resume"),
        ("length_unit", "trainer.max_epochs", "epochs"),
        ("checkpoint_steps", "checkpoints/epoch=3-step=400.ckpt", [400]),
    ],
    "Ray Tune": [("is_incidental", "trial_id", True)],
    "Ultralytics": [
        ("is_closing_score", "metrics/mAP50-95(B)", True),
        ("is_closing_score", "metrics/accuracy", False),
        ("is_training_loss", "train/box_loss", True),
        ("is_batch_size", "batch", True),
    ],
    "Hydra": [("is_incidental", "paths.output_dir", True)],
    "Transformers": [
        ("is_closing_mark", "train/train_runtime", True),
        ("is_closing_mark", "eval/runtime", False),
        ("is_batch_size", "per_device_train_batch_size", True),
        ("is_batch_size", "per_device_eval_batch_size", False),
        ("length_unit", "num_train_epochs", "epochs"),
        ("checkpoint_steps", "out/checkpoint-500/optimizer.pt", [500]),
    ],
    "Keras": [
        ("is_keras_tag", "epoch_loss", True),
        ("is_keras_tag", "metrics/mAP50(B)", False),
        ("is_own_counter", "train/batch_loss", True),
        ("is_own_counter", "batch_size", False),
        ("counter_of", "validation/evaluation_loss_vs_iterations", "iterations"),
        ("per_epoch", "train/batch_loss", "train/epoch_loss"),
    ],
    "MMEngine": [
        ("is_log_folder", "vis_data", True),
        ("length_unit", "train_cfg.max_iters", "steps"),
    ],
    "torchtitan": [
        ("length_unit", "training.steps", "steps"),
        ("rank_of", "replica_1", 1),
        ("checkpoint_steps", "checkpoint/step-20", [20]),
    ],
    "Megatron-LM": [
        ("counter_of", "lm loss vs samples", "samples"),
        ("is_own_counter", "lm loss vs samples", False),
        ("length_unit", "train_samples", "samples"),
        ("checkpoint_steps", "iter_0001000", [1000]),
    ],
    "NeMo": [("is_earlier_attempt", "run_0", True), ("is_earlier_attempt", "run_a", False)],
    "YOLOv5": [("is_closing_score", "metrics/mAP_0.5", False)],
    "Stable-Baselines3": [
        ("length_unit", "total_timesteps", "steps"),
        ("length_unit", "n_steps", None),
        ("checkpoint_steps", "rl_model_2048_steps.zip", [2048]),
    ],
    "CleanRL": [
        ("is_task", "env_id", True),
        ("length_unit", "num_steps", None),
        ("is_loss", "losses/explained_variance", False),
    ],
    "Isaac Lab and rsl_rl": [
        ("is_own_counter", "Train/mean_reward/time", True),
        ("is_timing", "Train/mean_reward/time", False),
        ("is_loss", "Loss/learning_rate", False),
        ("checkpoint_steps", "model_150.pt", [150]),
    ],
    "ML-Agents": [("length_unit", "behaviors.3DBall.max_steps", "steps")],
    "Detectron2": [
        ("length_unit", "SOLVER.MAX_ITER", "steps"),
        ("length_unit", "SOLVER.STEPS", None),
        ("is_batch_size", "SOLVER.IMS_PER_BATCH", True),
    ],
}

#: Names of which a predicate holds, then names of which it does not.
NAMES = {
    "is_epoch": (
        "epoch,train/epoch,Epoch,trainer/current_epoch",
        "Loss/epoch,epoch_loss,time/epoch",
    ),
    "is_training_loss": (
        "loss,train/loss,train_loss_step,train/epoch_loss,Loss/train,lm loss,losses/value_loss",
        "val_loss,Loss/test,validation/epoch_loss,lm loss validation,ValLoss,loss-scale,lr",
    ),
    "is_schedule": (
        "lr,lr-Adam,train/learning_rate,epoch,train/num_input_tokens_seen,global_step",
        "epoch_loss,train_loss_step,grad_norm,mean_token_accuracy",
    ),
    "is_timing": ("eval/runtime,eval/samples_per_second,time/fps,charts/SPS", "loss,timesteps"),
    "is_headline": ("val/acc1,rollout/ep_rew_mean,metrics/mAP50(B),F1,score", "lr,heatmap,accum"),
    "is_test_score": ("test_acc,test/loss,Accuracy/test", "val_acc,latest,test/runtime"),
    "is_phase": ("train,Validation,eval_coco,test2", "trainer,evaluation=1,a"),
    "is_training_phase": ("train,training,train_inner", "val,train2,trainer"),
    "is_seed": ("seed,trainer.seed,random_seed,SEED", "seed_steps,num_seeds"),
    "is_task": ("env_id,env,task,dataset.name,game", "num_envs,task_weight"),
}


@pytest.mark.parametrize("framework", [each.name for each in FRAMEWORKS])
def test_a_frameworks_habits_are_known(framework):
    calls = HABITS[framework]
    assert [(call, name, getattr(conventions, call)(name)) for call, name, _ in calls] == calls


@pytest.mark.parametrize("call", NAMES)
def test_peoples_names_are_known(call):
    wanted, others = (names.split(",") for names in NAMES[call])
    assert list(filter(getattr(conventions, call), wanted + others)) == wanted


def test_a_score_has_a_better_end_only_if_its_name_settles_it():
    ends = {"val/ppl": "min", "fid_score": "min", "mIoU": "max", "charts/episodic_return": "max"}
    ends |= dict.fromkeys(["reward_loss", "loss_scale", "reward_std", "score", "lr"])
    assert {tag: conventions.better_end(tag) for tag in ends} == ends


def test_names_of_one_sweep_differ_only_in_numbers_and_dates():
    assert conventions.is_same_sweep("Jan31_23-50-01_node1", "Feb01_00-10-44_node22")
    assert conventions.is_same_sweep("trial1", "trial20")
    assert not conventions.is_same_sweep("Marvin1", "Decvin1")
    assert not conventions.is_same_sweep("adam_1", "sgd_1")


def test_ranks_are_numbered():
    assert list(map(conventions.rank_of, ["rank_3", "rank0", "ranking", "lora_rank_8"])) == [
        3,
        0,
        None,
        None,
    ]
