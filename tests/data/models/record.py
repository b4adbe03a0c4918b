"""Write the graphs and embeddings in this folder with torch and Keras. From the project's root:

python -m tests.data.models.record
"""

import os
import shutil
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent


def write_torch():
    import torch
    from torch.utils.tensorboard import SummaryWriter

    vectors = np.arange(6.0).reshape(3, 2)
    with SummaryWriter(HERE / "torch") as writer:
        writer.add_embedding(vectors, ["a", "", 'say "NA"'], global_step=5, tag="words/in 100%")
    # This writer's config forgets the embedding above.
    with SummaryWriter(HERE / "torch") as writer:
        writer.add_graph(torch.nn.Sequential(torch.nn.Linear(3, 2)), torch.zeros(4, 3))
        table = {"metadata": [["x", 1], ["y", 2], ["z", 3]], "metadata_header": ["name", "count"]}
        for step in (10, 200_000):
            pictures = torch.zeros(3, 3, 2, 2)
            writer.add_embedding(vectors + step, label_img=pictures, global_step=step, **table)


def write_keras():
    import keras

    left, right = keras.Input((3,), name="left"), keras.Input((2,), name="right")
    inner = keras.Sequential([keras.Input((3,), name="in"), keras.layers.Dense(2, name="dense")])
    inner.name = "block"
    total = keras.layers.Add(name="add")([inner(left), right])
    model = keras.Model([left, right], keras.layers.Dense(1, name="out")(total))
    model.compile("sgd", "mse")
    callback = keras.callbacks.TensorBoard(HERE / "keras", write_graph=True)
    model.fit([np.zeros((2, 3)), np.zeros((2, 2))], np.zeros(2), callbacks=[callback], verbose=0)


if __name__ == "__main__":
    for name, write in (("torch", write_torch), ("keras", write_keras)):
        shutil.rmtree(HERE / name, ignore_errors=True)
        write()
    for path in HERE.rglob("*tfevents*"):
        path.rename(path.with_name(path.name.replace(os.uname().nodename, "host")))
