"""What holds for every method."""

import subprocess
import sys

import pandas as pd
import pytest

from tests.analysis.frames import NAN, series, stack

METHODS = {
    "smooth": (),
    "select": (None, None, "last"),
    "downsample": (5,),
    "wide": (),
    "with_time": (),
    "with_tag": ("loss",),
    "summary": (),
    "best": ("loss", "min"),
    "across_runs": ("lr",),
    "score": ("loss", "auc"),
    "compare": ("loss", "lr"),
    "importance": ("loss",),
    "profile": ("loss", "lr"),
}


@pytest.fixture
def frame():
    rows = stack(series([3, 2, NAN], lr=0.1), series([1, 2], run="b", lr=0.2))
    times = pd.to_datetime(rows["step"], unit="s", utc=True)
    return rows.assign(wall_time=times).astype({"run": "category", "tag": "category"})


@pytest.mark.parametrize("method", METHODS)
def test_input_is_unchanged_even_when_the_result_is_edited(frame, method):
    before = frame.copy()
    result = getattr(frame.tb, method)(*METHODS[method])
    for name in result.select_dtypes("number"):
        result.loc[result.index[0], name] = -7
    pd.testing.assert_frame_equal(frame, before)
    assert result.attrs == {}


@pytest.mark.parametrize("method", METHODS)
def test_empty_frames_pass_through(frame, method):
    full = getattr(frame.tb, method)(*METHODS[method])
    for empty in (frame[:0], pd.DataFrame(columns=frame.columns)):
        result = getattr(empty.tb, method)(*METHODS[method])
        assert len(result) == 0
        assert list(result.columns) == [n for n in full if (method, n) != ("wide", "loss")]


def test_empty_frame_has_no_best_group(frame):
    assert frame[:0].tb.best("loss", "min", by="lr").shape == (0, 12)


@pytest.mark.parametrize("method", METHODS)
def test_missing_column_is_named(frame, method):
    with pytest.raises(ValueError, match=rf"{method}\(\) needs the column 'run'"):
        getattr(frame.drop(columns="run").tb, method)(*METHODS[method])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tb: tb.smooth(1), "weight=1 "),
        (lambda tb: tb.smooth(NAN), "weight=nan"),
        (lambda tb: tb.smooth("0.5"), "weight='0.5'"),
        (lambda tb: tb.smooth(method="lowess"), "method='lowess'.*'gaussian'"),
        (lambda tb: tb.smooth(window=5), "window=5 does not apply"),
        (lambda tb: tb.smooth(method="mean", window=0), "window=0"),
        (lambda tb: tb.downsample(0), "n=0"),
        (lambda tb: tb.wide("sum"), "duplicates='sum'"),
        (lambda tb: tb.with_time(max_gap=0), "max_gap=0"),
        (lambda tb: tb.with_tag("los"), "no tag 'los'. Did you mean 'loss'"),
        (lambda tb: tb.best("loss", "lowest"), "mode='lowest'"),
        (lambda tb: tb.best("loss", "min", by="depth"), "needs the column 'depth'"),
        (lambda tb: tb.best("loss", "min", by="step"), "'step' is not a constant"),
        (lambda tb: tb.score("loss", "final"), "how='final'.*'auc'"),
        (lambda tb: tb.score("loss", window=0), "window=0"),
        (lambda tb: tb.score("loss", "above"), "threshold=None.*number to reach"),
        (lambda tb: tb.score("loss", threshold=1), "threshold=1 does not apply"),
        (lambda tb: tb.score("loss", by="step"), "'step' is not a constant"),
        (lambda tb: tb.score("loss", "auc", x="epoch"), "'epoch'.*with_tag"),
        (lambda tb: tb.compare("loss", None), "by=None"),
        (lambda tb: tb.compare("loss", "lr", baseline=0.3), "baseline=0.3.*0.1, 0.2"),
        (lambda tb: tb.table(["loss"]), r"columns=\['loss'\]"),
        (lambda tb: tb.table({"loss": {"mode": "min"}}), "option 'mode'"),
        (lambda tb: tb.table({"loss": {"best": "low"}}), "best='low'"),
        (lambda tb: tb.spikes("loss", window=1), "window=1"),
        (lambda tb: tb.spikes("loss", sigma="6"), "sigma='6'"),
        (lambda tb: tb.derive(gap="a - b"), "gap='a - b'"),
        (lambda tb: tb.derive(gap=lambda run: None), "'gap' must return a number"),
        (lambda tb: tb.derive(gap=lambda run: run), "'gap' must return a number"),
        (lambda tb: tb.rename(tags=["a"]), r"tags=\['a'\]"),
        (lambda tb: tb.rename(runs=len), "renames 'a' to 1"),
        (lambda tb: tb.across_runs(estimator="mode"), "estimator='mode'"),
        (lambda tb: tb.across_runs(band=True), "band=True"),
        (lambda tb: tb.across_runs(by=3), "by=3"),
        (lambda tb: tb.across_runs(ci=95), "ci=95"),
        (lambda tb: tb.across_runs(x="epoch"), "needs the column 'epoch'"),
        (lambda tb: tb.across_runs(tasks="env"), "needs the column 'env'"),
        (lambda tb: tb.score("loss", unfinished=True), "unfinished=True"),
        (lambda tb: tb.score("loss", tasks=True), "tasks=True"),
        (lambda tb: tb.score("loss", tasks="step"), "'step' is not a constant"),
        (lambda tb: tb.score("loss", normalize="minmax"), "normalize= needs the column"),
        (lambda tb: tb.score("loss", normalize={0.1: (1, 1)}), "two different numbers"),
        (lambda tb: tb.score("loss", tasks="lr", normalize={0.1: (0, 1)}), "for 0.2 of 'lr'"),
        (lambda tb: tb.plot(sharey="row"), "sharey='row'"),
        (lambda tb: tb.across_runs(x="run"), "'run' must hold numbers"),
        (lambda tb: tb.across_runs(align="nearest"), "align='nearest'"),
    ],
)
def test_bad_argument_is_named(frame, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(frame.tb)


def test_hyperparameters_are_suggested_only_to_a_frame_without_any(frame):
    with pytest.raises(ValueError, match="hparams=True"):
        frame.drop(columns="lr").assign(epoch=frame["step"]).tb.across_runs("depth")
    with pytest.raises(ValueError, match=r"Did you mean 'lr'\?") as caught:
        frame.tb.across_runs("lrr")
    assert "hparams=True" not in str(caught.value)


def test_text_is_not_taken_for_numbers(frame):
    with pytest.raises(TypeError, match="'value' must hold numbers"):
        frame.assign(value="1.5").tb.smooth()


def test_missing_matplotlib_names_the_extra(frame, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"matplotlib.*tbframe\[notebook\]"):
        frame.tb.plot()


def test_registering_loads_no_heavy_library():
    code = "import sys, tbframe; print(sorted({'scipy', 'matplotlib'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    "answer",
    [
        lambda tb: tb.summary(),
        lambda tb: tb.wide(),
        lambda tb: tb.best("loss", "min"),
        lambda tb: tb.across_runs(),
        lambda tb: tb.select(steps="last").sort_values("tag", ignore_index=True),
        lambda tb: tb.smooth().sort_index(),
        lambda tb: tb.with_tag("other").sort_index(),
    ],
)
@pytest.mark.parametrize("steps", [[0, 0, 1, 1, 1, 2, 2], [0] * 7])
def test_repeated_steps_give_the_same_answer_in_any_row_order(answer, steps):
    tags = [series([7, 6, 1, 4, 3, 2, 5], steps, tag=tag) for tag in ("loss", "other")]
    rows = stack(*tags).assign(wall_time=pd.to_datetime(range(14), unit="s", utc=True))
    for reordered in (
        rows[::-1],
        rows.sort_values(["tag", "value"]),
        rows.sample(frac=1, random_state=0),
    ):
        pd.testing.assert_frame_equal(answer(reordered.tb), answer(rows.tb))


def test_shuffled_histograms_stay_whole():
    rows = pd.DataFrame(
        [("a", "w", 1, time, left, left + 1, 5) for time in (10.0, 20.0) for left in range(6)],
        columns=["run", "tag", "step", "wall_time", "left", "right", "count"],
    )
    rows = stack(rows.assign(step=0), rows).sample(frac=1, random_state=0)
    last = rows.tb.select(steps="last")
    assert (sorted(last["left"]), set(last["wall_time"])) == (list(range(6)), {20.0})


def test_smoothing_keeps_the_originals_of_rows_added_to_a_smoothed_frame():
    rows = pd.concat([series([1, 3]).tb.smooth(), series([5, 9], run="b")])
    assert rows.tb.smooth()["raw"].tolist() == [1, 3, 5, 9]
