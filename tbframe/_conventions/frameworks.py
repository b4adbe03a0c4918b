"""What each framework calls things. A new framework is one entry here, and one in its test."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Switch(NamedTuple):
    """A framework's own setting that is true on every resume, and so rules one out if false."""

    key: str
    #: A key that tells this framework's configs from those of a script that has ``key`` too.
    beside: str
    #: The key whose value is a regex for the name of the folder that is resumed.
    pattern: str | None = None


class Instead(NamedTuple):
    """A file that a framework writes even when it writes no event files."""

    name: str
    #: How to turn TensorBoard logging on, as the rest of a sentence that begins with "To log".
    remedy: str


@dataclass(frozen=True)
class Framework:
    """One framework's habits.

    Tags, keys and folders are regexes of whole names. A tag may have a group such as ``train/``
    before it. A key is in lower case, and may have a section such as ``trainer.`` before it unless
    it begins with ``^``.
    """

    name: str

    #: Files that hold settings, by their path from the folder of the logs or from one above it.
    configs: tuple[str, ...] = ()
    #: Those of them that describe a whole job, of which a logger states only a part, with how many
    #: levels above the logs they may lie.
    job_configs: dict[str, int] = field(default_factory=dict)
    #: Tags of text that holds settings, as JSON or as a Markdown table.
    texts: tuple[str, ...] = ()
    instead: Instead | None = None
    #: Folders that it makes for the logs, within the folder of the job.
    log_folders: tuple[str, ...] = ()
    #: Likewise, but that the folder above may be a whole project's, with many jobs in it.
    shared_log_folders: tuple[str, ...] = ()
    #: Folders into which it moves the logs of earlier attempts.
    earlier_attempts: tuple[str, ...] = ()

    #: Tags that it logs only once a training has ended as it was meant to.
    closing_marks: tuple[str, ...] = ()
    #: Curves to which it adds, after the end, the score of the best checkpoint.
    closing_scores: tuple[str, ...] = ()
    #: Tags whose steps are not the training's, by what they count, if a resume goes on counting.
    other_counters: dict[str, str] = field(default_factory=dict)
    #: Likewise, if a resume counts from 0 again.
    own_counters: dict[str, str] = field(default_factory=dict)

    #: Keys that plan the length of a training, by their unit. "steps" are those of the logs.
    lengths: dict[str, str] = field(default_factory=dict)
    #: Keys that name the checkpoint, or the folder, from which a job goes on.
    resume_paths: tuple[str, ...] = ()
    resume_switch: Switch | None = None
    #: Other keys that may differ between the jobs of one training.
    incidental: tuple[str, ...] = ()
    #: Real settings that a resume overwrites, with a regex for what they then hold.
    overwritten: dict[str, str] = field(default_factory=dict)


#: Lightning logs this at step 0 along with the hyperparameters, for want of a real score.
PLACEHOLDER_TAG, PLACEHOLDER_VALUE = "hp_metric", -1.0
#: The tags of Keras's callback. Each ``batch_`` curve has an ``epoch_`` one.
KERAS_TAGS = r"(epoch|batch)_\w+|evaluation_\w+_vs_iterations|keras"
KERAS_BATCH, KERAS_EPOCH = "batch_", "epoch_"
#: What Ray Tune puts before the ``key=value`` pairs in the name of a trial's folder.
RAY_TRIAL = r"^[^=]*_[0-9a-f]{5}_[0-9]{5}_[0-9]+_|^[^=]*_[0-9a-f]{8}_[0-9]+_"

#: Where two config files or texts give the same key, that of the earlier entry wins.
FRAMEWORKS = (
    Framework(
        "Lightning",
        configs=("hparams.yaml",),
        instead=Instead(
            "metrics.csv", "install tensorboard or tensorboardX, or pass a TensorBoardLogger"
        ),
        shared_log_folders=("lightning_logs", r"version_\d+"),
        resume_paths=("ckpt_path",),
        incidental=("default_root_dir", "dirpath", r"logger\.(.*\.)?(version|id)"),
    ),
    Framework("Ray Tune", configs=("params.json",), incidental=("trial_(id|name)",)),
    Framework(
        "Ultralytics",
        configs=("args.yaml",),
        instead=Instead("results.csv", "run `yolo settings tensorboard=True`"),
        closing_scores=(
            r"metrics/(precision|recall|mAP50|mAP50-95)\([A-Z]\)",
            "metrics/accuracy_top[15]",
        ),
        incidental=("exist_ok", "^time"),
        overwritten={"model": r"(.*[/\\])?last\.pt"},
    ),
    Framework(
        "Hydra",
        configs=(".hydra/config.yaml",),
        job_configs={".hydra/config.yaml": 3},
        incidental=(r"^hydra\..*", r"paths\.root_dir"),
    ),
    Framework(
        "Transformers",
        texts=("args", "model_config"),
        instead=Instead("trainer_state.json", 'pass report_to="tensorboard" to TrainingArguments'),
        shared_log_folders=(r"[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_.*",),
        # Not train/train_loss, which comes with these but is also what people call a curve.
        closing_marks=("train_runtime", "train_samples_per_second", "total_flos"),
        resume_paths=("resume_from_checkpoint",),
        incidental=("overwrite_output_dir", "ignore_data_skip", "transformers_version"),
        overwritten={"_name_or_path": r".*checkpoint-\d+/?"},
    ),
    Framework(
        "Keras",
        other_counters={r"evaluation_\w+_vs_iterations": "iterations"},
        own_counters={r"batch_(?!size$|time$|idx$)\w+": "batches"},
    ),
    Framework(
        "MMEngine",
        instead=Instead("scalars.json", "add TensorboardVisBackend to visualizer.vis_backends"),
        log_folders=("vis_data",),
        texts=("config",),
        resume_paths=("load_from",),
        resume_switch=Switch("resume", beside="load_from"),
    ),
    Framework("torchtitan", incidental=("load_step", "dump_folder", r"checkpoint\.folder")),
    Framework(
        "Megatron-LM",
        other_counters={".* vs samples": "samples", ".* vs tokens": "tokens"},
        lengths={"train_iters": "steps", "train_samples": "samples"},
        resume_paths=("^load",),
        incidental=(
            "^save",
            "(curr_)?iteration",
            r"consumed_\w+",
            "skipped_train_samples",
            "num_floating_point_operations_so_far",
            "do_(train|valid|test)",
            r"exit_(interval|duration_in_mins)",
        ),
    ),
    Framework("NeMo", earlier_attempts=(r"run_\d+",), incidental=(r"exp_manager\.version",)),
    Framework(
        "YOLOv5",
        configs=("opt.yaml", "hyp.yaml"),
        resume_switch=Switch("resume", beside="noautoanchor"),
        overwritten={"weights": r"(.*[/\\])?last\.pt", "cfg": ""},
    ),
    Framework(
        "Stable-Baselines3",
        lengths={"total_timesteps": "steps"},
        incidental=("reset_num_timesteps", "tensorboard_log", "tb_log_name"),
    ),
    Framework("CleanRL", texts=("hyperparameters",), lengths={"num_iterations": "rollouts"}),
    Framework(
        "Isaac Lab and rsl_rl",
        configs=("params/agent.yaml", "params/env.yaml"),
        own_counters={"Train/.+/time": "seconds", ".*(reward|length)/time": "seconds"},
        lengths={"max_iterations": "steps"},
        resume_switch=Switch("resume", beside="load_run", pattern="load_run"),
        incidental=("load_run", "load_checkpoint"),
    ),
    Framework(
        "ML-Agents",
        configs=("configuration.yaml",),
        job_configs={"configuration.yaml": 1},
        resume_switch=Switch("checkpoint_settings.resume", beside="checkpoint_settings.run_id"),
        incidental=(r"checkpoint_settings\.(force|load_model)",),
    ),
    Framework("Detectron2", lengths={r"solver\.max_iter": "steps"}),
)

#: The files of loggers that have a format of their own, with what they are and what to do.
OTHER_FORMATS = {
    r"vdlrecords\..*\.log": (
        "a VisualDL log. tbframe reads only TensorBoard's format: use visualdl.LogReader, or have "
        "the job log with tensorboardX"
    ),
    r"run-.*\.wandb": (
        "a Weights & Biases (W&B) run. tbframe reads only TensorBoard's format: use wandb's own "
        "export, or have the job log to TensorBoard too"
    ),
    r"mlflow\.db": (
        "an MLflow store. tbframe reads only TensorBoard's format: use mlflow.search_runs, or have "
        "the job log to TensorBoard too"
    ),
}
