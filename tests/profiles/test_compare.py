import math

import pytest

from tbframe.errors import ProfileWarning
from tbframe.profiles import compare, read_perf_report, read_trace
from tests.profiles.traces import DATA, kernel, recorded, span, write

PERF = DATA / "perf"


def test_a_share_can_rise_while_the_cost_falls(corpus):
    old, new = (read_perf_report(corpus / f"perf/deepvariant-{v}.txt") for v in ("0.4", "0.5.1"))
    table = compare(old, new)

    word = table.set_index("name").loc["sw_sse2_word"]
    assert word[["self_share_a", "self_share_b"]].tolist() == [0.1462, 0.1486]
    assert word["self_ratio"] == pytest.approx(0.1486 * 38010500000 / (0.1462 * 46604750000))
    assert round(word["self_ratio"], 2) == 0.83
    assert table["name"][0] == "sw_sse2_word"
    assert set(table["name"]) == {*old["name"], *new["name"]}
    assert table["self_change"].abs().is_monotonic_decreasing


def test_traces_by_absolute_change_with_names_on_one_side(tmp_path):
    a = [span("ProfilerStep#1", 0, 100), span("mm", 0, 60), span("gone", 60, 30)]
    b = [span("ProfilerStep#7", 0, 200), span("mm", 0, 45), span("new", 50, 144)]
    table = compare(
        read_trace(write(tmp_path / "a.json", a)), read_trace(write(tmp_path / "b.json", b))
    )

    assert table["name"].tolist() == ["new", "gone", "mm", "ProfilerStep*"]
    assert table["self_change"].tolist() == [144, -30, -15, 1]
    assert table.iloc[2, 1:].tolist() == [0.6, 0.225, 60, 45, 60, 45, -15, 0.75, "host µs"]
    assert table.iloc[0, 1:5].tolist() == pytest.approx(
        [math.nan, 0.72, math.nan, 144], nan_ok=True
    )


def test_recorded_traces_show_what_grew():
    table = compare(read_trace(recorded("narrow")), read_trace(recorded("wide")))
    assert table.set_index("name")["self_ratio"]["aten::mm"] > 1
    assert table[["self_share_a", "self_share_b"]].sum().tolist() == pytest.approx([1, 1])


def gpu_trace(path, model, kernel_us):
    events = [span("mm", 0, 10, id=1), span("view", 10, 1), kernel("gemm", 20, kernel_us, id=1)]
    return read_trace(write(path, events, deviceProperties=[{"name": model}]))


def test_device_time_is_compared_on_request(tmp_path):
    a, b = gpu_trace(tmp_path / "a.json", "A100", 80), gpu_trace(tmp_path / "b.json", "A100", 20)
    table = compare(a, b, event="device")
    assert table[["name", "self_ratio", "unit"]].to_numpy().tolist() == [["mm", 0.25, "device µs"]]


def test_traces_of_different_hardware_or_events_warn(tmp_path):
    a, b = gpu_trace(tmp_path / "a.json", "A100", 80), gpu_trace(tmp_path / "b.json", "H100", 20)
    with pytest.warns(ProfileWarning, match=r"different hardware \(a: 'A100'; b: 'H100'\)"):
        compare(a, b)
    with pytest.warns(ProfileWarning, match="different events.*Python calls"):
        compare(read_trace(recorded("narrow")), read_trace(recorded("stacks")))


def test_reports_of_different_hardware_or_events_warn(tmp_path):
    text = (PERF / "header.txt").read_text()

    def edited(old, new):
        (tmp_path / "edited.txt").write_text(text.replace(old, new))
        return read_perf_report(tmp_path / "edited.txt")

    report = read_perf_report(PERF / "header.txt")
    with pytest.warns(ProfileWarning, match="different hardware.*Other"):
        compare(report, edited("cpudesc : ", "cpudesc : Other "))
    with pytest.warns(ProfileWarning, match=r"different events \(a: 'cpu-clock:u'; b: 'cycles:u'"):
        compare(report, edited("cpu-clock", "cycles"))
    # Neither the sampling precision nor a missing header is a difference.
    for same in (edited("clock:u", "clock:uppp"), read_perf_report(PERF / "before.txt")):
        assert not compare(report, same)["self_change"].any()


def test_one_of_several_events_must_be_chosen():
    both, one = read_perf_report(PERF / "two-events.txt"), read_perf_report(PERF / "before.txt")
    with pytest.raises(ValueError, match=r"Report a holds the events.*event="):
        compare(both, one)
    with pytest.raises(ValueError, match="Report b has no event 'page-faults:u'"):
        compare(both, one, event="page-faults:u")
    table = compare(both, one, event="cpu-clock:u")
    assert table["self_amount_a"].sum() == pytest.approx(52_500_000)


def test_unlike_profiles_are_refused():
    trace, report = read_trace(recorded("narrow")), read_perf_report(PERF / "before.txt")
    for a, b in [(trace, report), (trace.ops, trace.ops), ("a.txt", "b.txt")]:
        with pytest.raises(TypeError, match="read_trace"):
            compare(a, b)
    with pytest.raises(ValueError, match="no device time"):
        compare(trace, trace, event="device")
