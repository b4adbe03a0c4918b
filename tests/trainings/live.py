"""Train with a real framework: an interruption, a resume and a test pass.

``python live.py lightning|trainer|keras FOLDER`` prints, as its last line, the JSON of what the
framework itself reported for each tag. It needs that framework, and not tbframe.
"""

import json
import os
import sys

import numpy as np

X = np.random.default_rng(0).normal(size=(160, 4)).astype("float32")
Y = (X @ [1, -2, 0.5, 0]).astype("float32")[:, None]


class Interrupted(Exception):
    pass


def lightning():
    import lightning as L
    import torch

    reported = {}

    class Model(L.LightningModule):
        def __init__(self, lr, dies_at=None):
            super().__init__()
            self.save_hyperparameters("lr")
            self.layer, self.dies_at = torch.nn.Linear(4, 1), dies_at

        def step(self, tag, batch):
            loss = torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1])
            self.log(tag, loss)
            return loss

        def training_step(self, batch, index):
            if self.global_step == self.dies_at:
                raise Interrupted
            return self.step("train_loss", batch)

        def validation_step(self, batch, index):
            self.step("val_loss", batch)

        def test_step(self, batch, index):
            self.step("test_loss", batch)

        def on_train_epoch_end(self):
            reported[self.current_epoch] = self.trainer.callback_metrics["val_loss"].item()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), self.hparams.lr)

    data = torch.utils.data.DataLoader(list(zip(X, Y, strict=True)), batch_size=8)

    def trainer():
        saver = L.pytorch.callbacks.ModelCheckpoint(every_n_epochs=2)
        return L.Trainer(
            max_epochs=6, log_every_n_steps=5, callbacks=saver, enable_progress_bar=False
        )

    first, second = trainer(), trainer()
    try:
        first.fit(Model(0.01, dies_at=72), data, data)
    except Interrupted:
        second.fit(
            model := Model(0.01), data, data, ckpt_path=first.checkpoint_callback.best_model_path
        )
    [result] = second.test(model, data)
    return {"val_loss": list(reported.values()), "test_loss": [result["test_loss"]]}


def trainer():
    import transformers as hf

    tokens = np.random.default_rng(0).integers(20, size=(64, 8)).tolist()
    data = [{"input_ids": each, "labels": each} for each in tokens]

    class Dies(hf.TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            if state.global_step == 37:
                raise Interrupted

    def new(*callbacks):
        config = hf.GPT2Config(vocab_size=20, n_positions=8, n_embd=8, n_layer=1, n_head=1)
        arguments = hf.TrainingArguments(
            "out",
            max_steps=60,
            logging_steps=2,
            eval_strategy="steps",
            eval_steps=10,
            save_steps=20,
            report_to="tensorboard",
            disable_tqdm=True,
            use_cpu=True,
        )
        model = hf.GPT2LMHeadModel(config)
        return hf.Trainer(
            model, arguments, train_dataset=data, eval_dataset=data, callbacks=list(callbacks)
        )

    try:
        new(Dies()).train()
    except Interrupted:
        (resumed := new()).train(resume_from_checkpoint=True)
    resumed.evaluate(data[:8])
    history = resumed.state.log_history
    *curve, on_other_data = [entry["eval_loss"] for entry in history if "eval_loss" in entry]
    return {
        "eval/loss": curve,
        "eval/loss#1": [on_other_data],
        "train/loss": [entry["loss"] for entry in history if "loss" in entry],
    }


def keras():
    import keras

    reported = {}

    class Notes(keras.callbacks.Callback):
        dies_at = 5

        def on_epoch_begin(self, epoch, logs=None):
            if epoch == self.dies_at:
                Notes.dies_at = None
                raise Interrupted

        def on_epoch_end(self, epoch, logs=None):
            reported[epoch] = dict(logs)
            if epoch == 2:
                self.model.save("saved.keras")

    def fit(model, first):
        callbacks = [keras.callbacks.TensorBoard("logs/fit", update_freq="batch"), Notes()]
        model.fit(X, Y, 16, 8, 0, callbacks, validation_split=0.25, initial_epoch=first)

    model = keras.Sequential([keras.Input([4]), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    try:
        fit(model, 0)
    except Interrupted:
        fit(model := keras.models.load_model("saved.keras"), 3)
    model.evaluate(X[:8], Y[:8], verbose=0, callbacks=[keras.callbacks.TensorBoard("logs/fit")])
    return {
        "train/epoch_loss": [logs["loss"] for logs in reported.values()],
        "validation/epoch_loss": [logs["val_loss"] for logs in reported.values()],
    }


if __name__ == "__main__":
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
    os.chdir(sys.argv[2])
    print(json.dumps({"lightning": lightning, "trainer": trainer, "keras": keras}[sys.argv[1]]()))
