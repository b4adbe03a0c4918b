"""Every row of the corpus's right answers, of every kind."""

import pandas as pd
import pytest

import tbframe

KEYS = ["run", "kind", "tag"]


def counted(logs, kinds, restarts):
    """Count summaries, from frames in which a summary may take several rows."""
    tables = []
    for kind in kinds:
        frame = logs.read(kind=kind, restarts=restarts).astype({"run": str, "tag": str})
        if kind == "histograms":
            identity = frame[["run", "tag", "step", "wall_time"]]
            same = identity.eq(identity.shift()).all(axis=1)
            frame = frame[~(same & frame["left"].eq(frame["right"].shift()))]
        elif kind == "pr_curves":
            frame = frame[frame["threshold"] == 0]
        elif "sample" in frame:
            frame = frame[frame["sample"] == 0]
        frame = frame.assign(kind=kind, value=frame["value"] if kind == "scalars" else 0.0)
        sums = {"step_sum": ("step", "sum"), "value_sum": ("value", "sum")}
        tables.append(frame.groupby(KEYS).agg(events=("step", "size"), **sums))
    return pd.concat(tables).sort_index()


@pytest.mark.filterwarnings("ignore::tbframe.RestartWarning")
@pytest.mark.usefixtures("scanner")
def test_every_row_of_the_answers_cold_and_warm(corpus):
    answers = pd.read_csv(corpus / "events.csv")
    answers["run"] = answers["run"].mask(answers["run"] == ".", answers["logdir"])
    for logdir, expected in answers.groupby("logdir"):
        expected = expected.set_index(KEYS).sort_index()
        for scanned in (True, False):
            logs = tbframe.Logs(corpus / "events" / logdir, on_corrupt="ignore", join=False)
            assert bool(logs.stats.files_scanned) == scanned
            # The answers leave out Keras's graphs, which are the corpus's only other tensors.
            tags = logs.tags(by_run=True).query("kind != 'tensors'")
            kinds = tags["kind"].unique()
            found = counted(logs, kinds, "keep")
            assert found["events"].to_dict() == expected["events"].to_dict()
            assert found["step_sum"].to_dict() == expected["step_sum"].to_dict()
            sums = expected["value_sum"].dropna()
            assert found["value_sum"][sums.index].tolist() == pytest.approx(sums.tolist(), 1e-12)

            logged = logs.read(restarts="keep")
            placeholders = len(logged.query("tag == 'hp_metric' and value == -1 and step == 0"))
            # Each is in some run, under some tag, unless files() counts it.
            left = counted(logs, kinds, "drop")["events"]
            assert (
                left.sum() + logs.files()["dropped"].sum() + placeholders == found["events"].sum()
            )
            assert tags.set_index(KEYS)["count"].to_dict() == left.to_dict()
