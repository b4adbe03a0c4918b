"""Recognize the files of other loggers, to say why a folder of them gives nothing."""

import re

_ADVICE = {
    re.compile(r"vdlrecords\..*\.log"): (
        "a VisualDL log. tbframe reads only TensorBoard's format: use visualdl.LogReader, or have "
        "the job log with tensorboardX"
    ),
    re.compile(r"run-.*\.wandb"): (
        "a Weights & Biases (W&B) run. tbframe reads only TensorBoard's format: use wandb's own "
        "export, or have the job log to TensorBoard too"
    ),
}


def other_format(name: str) -> str | None:
    """What a file of this name is and what to do about it, if another logger wrote it."""
    return next((advice for form, advice in _ADVICE.items() if form.fullmatch(name)), None)
