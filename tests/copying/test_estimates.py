import pandas as pd

import tbframe


def test_to_tfevents_writes_a_chosen_estimate_and_its_band(tmp_path):
    frame = pd.DataFrame({"run": list("abc"), "tag": "loss", "step": 0, "value": [1.0, 2.0, 9.0]})
    frame.tb.across_runs(estimator="median", band="minmax").tb.to_tfevents(tmp_path)
    written = tbframe.read_tfevents(tmp_path, runs=["low", "center", "high"])
    assert dict(written[["run", "value"]].values) == {"low": 1, "center": 2, "high": 9}
