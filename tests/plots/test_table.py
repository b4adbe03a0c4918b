import pytest
from pandas.io.formats.style import Styler

from tests.analysis.frames import NAN, series, stack


def runs(tag="loss", **groups):
    """A run for each list of values."""
    return stack(
        *(
            series(values, run=f"{name}{seed}", tag=tag, model=name)
            for name, seeds in groups.items()
            for seed, values in enumerate(seeds)
        )
    )


def bold(table):
    return [part.split(" ")[0] for part in table.to_latex().split("\\bfseries ")[1:]]


def test_latex_is_escaped_and_needs_no_package():
    frame = runs("val_loss%", **{"[a]_b & 5%": [[1], [3]], "<$#~^\\{}>": [[-2], [-4]]})
    table = frame.tb.table({"val_loss%": "min"}, by="model", band="sem", precision=1)
    assert isinstance(table, Styler)
    page = table.to_html()
    assert table.to_latex().splitlines() == [
        r"\begin{tabular}{lll}",
        r"\hline",
        r"model & val\_loss\% (min) & n \\",
        r"\hline",
        r"\textless{}\$\#\textasciitilde{}\textasciicircum{}\textbackslash{}\{\}\textgreater{}"
        r" & \bfseries $-$3.0 $\pm$ 1.0 & 2 \\",
        r"{}[a]\_b \& 5\% & 2.0 $\pm$ 1.0 & 2 \\",
        r"\hline",
        r"\end{tabular}",
    ]
    assert table.to_html() == page
    assert "&lt;$#~^\\{}&gt;" in page
    assert "mean ± standard error, over n runs" in page
    latex = table.to_latex(hrules=True, caption="Ours")
    assert (r"\toprule" in latex, r"\caption{Ours}" in latex, r"\hline" in latex) == (1, 1, 0)


def test_cells_say_which_runs_are_not_in_them():
    frame = stack(runs(a=[[5, 1], [5, 3], [0, NAN]], b=[[5, 4]], c=[[NAN]]), runs("acc", b=[[0.5]]))
    table = frame.tb.table({"loss": ["last", "below"], "acc": "max"}, by="model", threshold=2)
    assert table.data.to_dict("list") == {
        "model": ["a", "b", "c"],
        # Student's t for one degree of freedom is 12.706.
        "loss (last)": ["2.000 ± 12.706 (1 diverged)", "4.000", "NaN (1 diverged)"],
        "loss (step below 2)": [
            "1.000 (1 diverged, 1 missed, n=1)",
            "NaN (1 missed, n=0)",
            "NaN (1 diverged)",
        ],
        "acc (max)": ["", "0.5000", ""],
        "n": ["2", "1", "0"],
    }


@pytest.mark.parametrize(
    ("tag", "how", "expected"),
    [
        ("val/loss", "last", ["1"]),
        ("rollout/ep_rew_mean", "auc", ["2"]),
        ("x", "max", ["2"]),
        ("x", "last", []),
        ("reward_loss", "last", []),
        ("x", {"how": "last", "best": "max"}, ["2"]),
        ("loss", {"how": "min", "best": None}, []),
    ],
)
def test_best_is_bold_only_where_its_direction_is_known(tag, how, expected):
    assert bold(runs(tag, a=[[1]], b=[[2]]).tb.table({tag: how}, precision=0)) == expected


def test_uneven_band_is_written_as_its_ends():
    frame = runs(a=[[1], [2], [9]]).rename(columns={"model": "n"})
    table = frame.tb.table({"loss": {"label": "Loss"}}, by="n", estimator="median", band="minmax")
    assert table.data.to_numpy().tolist() == [["a", "2.000 [1.000, 9.000]", "3"]]
    assert list(table.data.columns) == ["n", "Loss", "runs_n"]


def test_empty_frame_gives_an_empty_table():
    assert runs(a=[[1]])[:0].tb.table({"loss": "min"}, by="model").data.shape == (0, 3)


def test_one_quick_run_is_not_bold_beside_a_group_that_always_arrives():
    frame = runs(lucky=[[9], [0]], steady=[[0, 9], [0, 9]])
    assert bold(frame.tb.table({"loss": "above"}, by="model", threshold=9, precision=0)) == ["1"]


def test_columns_that_differ_in_an_option_name_it():
    frame = runs(a=[[1, 3]]).assign(epoch=[0, 1])
    hows = ("last", {"window": 2}, "auc", {"how": "auc", "x": "epoch"}, "min")
    assert list(frame.tb.table({"loss": hows}).data.columns[1:]) == [
        "loss (last, window 1)",
        "loss (last, window 2)",
        "loss (auc over step)",
        "loss (auc over epoch)",
        "loss (min)",
    ]


def test_latex_keeps_hyphens_and_the_users_headings():
    table = runs(**{"--fast !`": [[-0.001]]}).tb.table({"loss": "min"}, by="model", precision=1)
    lines = table.relabel_index(["Model", "$L_2$", "n"], axis="columns").to_latex().splitlines()
    assert lines[2] == r"Model & $L_2$ & n \\"
    assert lines[4] == r"-{}-fast !\textasciigrave{} & 0.0 & 1 \\"


def test_threshold_that_no_column_uses_is_refused():
    with pytest.raises(ValueError, match="threshold=3 applies to no column"):
        runs(a=[[1]]).tb.table({"loss": "last"}, threshold=3)
