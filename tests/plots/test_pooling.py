"""Every call that groups runs, on a Lightning sweep in which one job was resumed."""

import pandas as pd
import pytest

from tbframe import PoolingWarning, RestartWarning
from tests.analysis.frames import FRAMEWORKS, series, stack

CALLS = {
    "best": lambda tb: tb.best("val_loss", "min", by="lr"),
    "score": lambda tb: tb.score("val_loss", by="lr"),
    "score of all": lambda tb: tb.score("val_loss", estimator="iqm"),
    "compare": lambda tb: tb.compare("val_loss", "lr"),
    "table": lambda tb: tb.table({"val_loss": ["min", "last"], "val_acc": "max"}, by="lr"),
    "importance": lambda tb: tb.importance("val_loss"),
    "across_runs": lambda tb: tb.across_runs(),
    "plot": lambda tb: tb.smooth().tb.plot("val_*", hue="lr"),
    "plot of all": lambda tb: tb.plot("val_loss", band="std"),
}


def read():
    return pd.read_tfevents(FRAMEWORKS / "lightning-hydra", hparams=True)


def read_joined():
    with pytest.warns(RestartWarning, match="by a resume"):
        return pd.read_tfevents(FRAMEWORKS / "lightning-hydra", hparams=True, join=True)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_one_warning_at_the_users_line_until_the_parts_are_joined(call):
    with pytest.warns(PoolingWarning, match="3/.*version_0.*version_1.*join=True") as caught:
        call(read().tb)
    assert [each.filename for each in caught if each.category is PoolingWarning] == [__file__]
    call(read_joined().tb)


def test_no_warning_where_the_parts_are_not_grouped():
    frame = read()
    assert len(frame.tb.score("val_loss")) == len(frame.tb.table({"val_loss": "min"}).data) == 5
    assert len(frame.tb.plot("val_loss", col="run", hue="tag").axes) == 5
    assert len(frame.tb.plot("val_loss", runs="[012]/*", hue="lr").axes[0].lines) == 2


def test_without_times_the_names_must_be_alike_too():
    def pooled(first, second):
        return stack(series([1, 2], run=first), series([3, 4], [2, 3], run=second)).tb.across_runs()

    assert len(pooled("small", "large")) == 4
    with pytest.warns(PoolingWarning, match="'version_0', 'version_1'"):
        pooled("version_0", "version_1")


def test_joined_sweep_gives_the_trainings_own_numbers():
    frame = read_joined()
    row = frame.tb.compare("val_loss", "lr", how="min").iloc[1]
    assert (row["lr"], row["n"], round(row["mean"], 4)) == (0.01, 2, 0.3735)
    assert frame.tb.importance("val_loss", "min").loc[0, "hparam"] == "lr"
    rates = frame.tb.with_tag("epoch", interpolate=True).tb.select(tags="lr-Adam")
    assert rates["epoch"].tolist() == list(range(10)) * 4


def sweep_with(*others):
    """Two seeds at each rate, logged as Lightning does, and more runs at the first rate."""
    trainings = [
        series([3, 2, 1 + seed], [9, 19, 29], run=f"lr{lr}_{seed}", tag=tag).assign(lr=lr)
        for lr in (1, 2)
        for seed in (0, 1)
        for tag in ("val_loss", "val_acc", "epoch")
    ]
    return stack(*trainings, *(other.assign(lr=1) for other in others))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_validation_in_a_folder_of_its_own_is_not_silently_a_seed(call):
    frame = sweep_with(series([1], [0], run="checked", tag="val_loss"))
    with pytest.warns(PoolingWarning, match="only step 0.*: 'checked'. A separate") as caught:
        call(frame.tb)
    assert len(caught) == 1
    trainings = frame.tb.select(runs="lr*")
    call(trainings.tb)
    assert trainings.tb.best("val_loss", "min", by="lr")["mean"].tolist() == [1.5, 1.5]


def test_lone_points_at_step_0_that_are_no_false_seeds():
    tested = [series([1], [0], run="tested", tag=tag) for tag in ("test_loss", "epoch")]
    sweep_with(*tested).tb.across_runs("lr")
    baseline = series([1], [0], run="baseline", tag="val_loss").assign(lr=0)
    stack(sweep_with(), baseline).tb.best("val_loss", "min", by="lr")
    just_started = stack(series([3, 2, 1], run="a"), series([3], run="b"))
    just_started.tb.across_runs()
    just_started.tb.select(steps="last").tb.across_runs()


@pytest.mark.parametrize(("count", "rest"), [(2, "does 1 more set"), (3, "do 2 more sets")])
def test_further_trainings_are_counted(count, rest):
    runs = [f"{number}/{phase}" for number in range(count) for phase in ("train", "validation")]
    with pytest.warns(PoolingWarning, match=f"So {rest} of runs"):
        stack(*(series([1, 2], run=run) for run in runs)).tb.across_runs()
