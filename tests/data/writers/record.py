"""Write the logs in this folder with the real libraries.

Needs torch, TensorFlow, tensorboardX and soundfile. From the project's root:

    python -m tests.data.writers.record
"""

import os
import shutil
import socket
from itertools import product
from pathlib import Path

import numpy as np

from tests.data.writers import logged

HERE = Path(__file__).parent


def write_like_torch(writer):
    """The calls that torch and tensorboardX share."""
    for step in logged.STEPS:
        writer.add_scalar("simple", logged.scalar(step), step)
        writer.add_histogram("weights", logged.weights(step), step, bins=logged.EDGES)
        writer.add_image("picture", logged.pictures(step)[0], step, dataformats="HWC")
        writer.add_audio("sound", logged.sounds(step)[0, :, 0], step, logged.SAMPLE_RATE)
        writer.add_text("notes", logged.note(step), step)
        writer.add_pr_curve("pr", logged.LABELS, logged.PREDICTIONS, step, logged.THRESHOLDS)


def write_torch():
    import torch
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(HERE / "torch") as writer:
        write_like_torch(writer)
        for step in logged.STEPS:
            value = logged.scalar(step)
            writer.add_scalar("float_val", value, step, new_style=True)
            writer.add_scalar("double_val", value, step, new_style=True, double_precision=True)
        for name in logged.TORCH_DTYPES:
            tensor = torch.from_numpy(logged.tensor(name)).to(getattr(torch, name))
            writer.add_tensor(f"tensor/{name}", tensor, 0)
        writer.add_mesh("mesh", torch.from_numpy(logged.VERTICES), faces=torch.tensor(logged.FACES))
        writer.add_hparams(logged.HPARAMS, {"score": 0.5}, run_name="final")

    for number, (lr, optimizer, seed) in enumerate(product(*logged.SWEEP.values())):
        with SummaryWriter(HERE / "sweep" / f"trial{number}") as writer:
            for step in logged.STEPS:
                writer.add_scalar("val/loss", lr + step, step)
            writer.add_hparams({"lr": lr, "optimizer": optimizer, "seed": seed}, {"best": lr})


def write_tensorboardx():
    from tensorboardX import SummaryWriter

    with SummaryWriter(str(HERE / "tensorboardx")) as writer:
        write_like_torch(writer)
        writer.add_mesh("mesh", logged.VERTICES, faces=np.array(logged.FACES), global_step=0)
        writer.add_hparams(logged.HPARAMS, {"score": 0.5}, name="final")


def write_tf2():
    import tensorflow as tf
    from tensorboard.plugins.hparams import api as hp
    from tensorboard.plugins.mesh import summary_v2 as mesh

    writer = tf.summary.create_file_writer(str(HERE / "tf2"))
    with writer.as_default():
        hp.hparams(logged.HPARAMS)
        for step in logged.STEPS:
            tf.summary.scalar("tensor_content", logged.scalar(step), step)
            tf.summary.histogram("weights", logged.weights(step), step, buckets=4)
            tf.summary.image("picture", logged.pictures(step), step)
            tf.summary.audio("sound", logged.sounds(step), logged.SAMPLE_RATE, step)
            tf.summary.text("notes", logged.note(step), step)
        tf.summary.text("table", [["a", "b|c"], ["1", "2"]], 0)
        for name in logged.DTYPES:
            tf.summary.write(f"tensor/{name}", tf_constant(tf, name), 0)
        mesh.mesh("mesh", logged.VERTICES, faces=np.array(logged.FACES, np.int32), step=0)
    writer.close()


def tf_constant(tf, name):
    constant = tf.constant(logged.tensor(name))
    return tf.cast(constant, tf.bfloat16) if name == "bfloat16" else constant


def write_tf1():
    import tensorflow as tf
    from tensorboard.plugins.pr_curve import summary as pr_curve

    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        # A graph of its own keeps the file small.
        with tf.Graph().as_default() as graph:
            tf.constant(1.0, name="one")
        writer = v1.summary.FileWriter(str(HERE / "tf1"), graph)
        writer.add_run_metadata(v1.RunMetadata(step_stats={"dev_stats": [{"device": "cpu"}]}), "s")
        sample = logged.scalar, logged.weights, logged.pictures, logged.sounds, logged.note
        inputs = [v1.placeholder_with_default(make(0), np.shape(make(0))) for make in sample]
        v1.summary.scalar("simple", inputs[0])
        v1.summary.histogram("weights", inputs[1])
        v1.summary.image("picture", inputs[2])
        v1.summary.audio("sound", inputs[3], logged.SAMPLE_RATE)
        v1.summary.text("notes", inputs[4])
        pr_curve.op("pr", logged.LABELS, logged.PREDICTIONS, logged.THRESHOLDS)
        merged = v1.summary.merge_all()
        for step in logged.STEPS:
            feed = {tensor: make(step) for tensor, make in zip(inputs, sample, strict=True)}
            writer.add_summary(session.run(merged, feed), step)
        for name in logged.DTYPES:
            op = v1.summary.tensor_summary(f"tensor/{name}", tf_constant(tf, name))
            writer.add_summary(session.run(op), 0)
            # One value for a whole shape goes in the dtype's list, not in tensor_content.
            filled = v1.make_tensor_proto(logged.tensor(name).flat[1], tf.as_dtype(name), (2, 2))
            writer.add_summary(v1.Summary(value=[{"tag": f"filled/{name}", "tensor": filled}]), 0)
        writer.close()


def main():
    socket.gethostname = lambda: "host"
    for folder in HERE.iterdir():
        if folder.is_dir():
            shutil.rmtree(folder)
    for write in (write_torch, write_tensorboardx, write_tf2, write_tf1):
        write()
    # TensorFlow asks the system for the host's name itself.
    for path in HERE.rglob("*tfevents*"):
        path.rename(path.with_name(path.name.replace(os.uname().nodename, "host")))


if __name__ == "__main__":
    main()
