"""Finding runs in the page: their names, the filters, their status, and where they resumed."""

import math

import pytest

from tests.events import T0, curve, start, write
from tests.notebook.browser import eventually
from tests.notebook.filter_cases import AWKWARD, BAD_CONDITIONS, CONDITIONS, SEARCHES
from tests.notebook.page import frame_of

expect = pytest.importorskip("playwright.sync_api").expect

# One call for all the cases, which would take a second each from outside the page.
TYPE_EACH = """async (box, texts) => {
    const root = box.closest(".tbframe-explorer");
    const answers = [];
    for (const text of [...texts, ""]) {
        box.value = text;
        box.dispatchEvent(new Event("input"));
        await new Promise(requestAnimationFrame);
        const names = [...root.querySelectorAll(".tbframe-name")].map(name => name.textContent);
        const drawn = root.querySelector(".tbframe-plot").drawn().lines.map(line => line.label);
        answers.push({ names, drawn, problem: root.querySelector(".tbframe-problem").textContent });
    }
    return answers.slice(0, -1);
}"""


def test_the_page_gives_the_table_of_cases_the_kernels_answers(report):
    screen = report(
        AWKWARD, hue="model", band=False
    )  # A report has no constant unless it is named.
    eventually(lambda: screen.drawn("loss"))
    search, where = (screen.root.get_by_placeholder(text) for text in ("Search runs", "Filter by"))
    for box, cases in ((search, SEARCHES), (where, CONDITIONS)):
        typed = [text for text, _ in cases]
        answers = box.evaluate(TYPE_EACH, typed)
        for field in ("names", "drawn"):
            assert list(zip(typed, (each[field] for each in answers), strict=True)) == cases
    answers = where.evaluate(TYPE_EACH, [text for text, _ in BAD_CONDITIONS])
    for answer, (_, message) in zip(answers, BAD_CONDITIONS, strict=True):
        assert message in answer["problem"]
    search.fill("rl<3")
    expect(screen.find("problem")).to_contain_text("no hyperparameter 'rl'")


def test_a_filter_changes_no_colour(report):
    screen = report(AWKWARD)
    colours = eventually(lambda: screen.drawn("loss", "colour"))
    screen.root.get_by_placeholder("Search runs").fill("c")
    eventually(lambda: screen.drawn("loss", "colour") == colours[3:])


def test_a_setting_keeps_its_whole_name_and_the_search_finds_what_is_listed(report, explore):
    runs = [f"resnet50_batch_size={size}_gelu2_lr=0.1_seed={size // 32}" for size in (32, 64)]
    frame = frame_of(dict.fromkeys(runs, (1.0, 2.0)))
    screen = report(frame)
    expect(screen.listed_runs()).to_have_text(["batch_size=32_seed=1", "batch_size=64_seed=2"])
    screen.root.get_by_placeholder("Search runs").fill("batch_size=64_seed")
    eventually(lambda: screen.drawn("loss") == ["batch_size=64_seed=2"])

    view = explore(frame)
    view.runs.search = "batch_size=64_seed"
    assert f"runs={runs[1:]}" in view.code


def test_long_names_are_cut_only_where_they_are_alike(report):
    runs = [
        f"{family * 60}-{middle}-{family * 60}-{end}"
        for family in "WI"
        for middle in ("adam", "sgd")
        for end in (1, 2)
    ]
    screen = report(frame_of(dict.fromkeys(runs, (1.0,)), checkpoint=[run[::-1] for run in runs]))
    expect(screen.listed_runs()).to_have_count(8)
    for listed, run in zip(screen.listed_runs().all_text_contents(), sorted(runs), strict=True):
        family, middle, _, end = run.split("-")
        assert listed.startswith(family[0])
        assert f"-{middle}" in listed
        assert listed.endswith(f"-{end}")
    is_cut = "name => name.scrollHeight > name.closest('label').offsetHeight"
    assert not screen.listed_runs().evaluate_all(f"names => names.some({is_cut})")
    screen.open_tab("Table")
    values = screen.panel.locator("td:last-child")
    expect(values).to_have_count(8)
    assert len(set(values.all_text_contents())) == 8


def test_each_runs_status_is_shown_and_can_be_filtered_on(report, explore):
    whole = [1 / (1 + step) for step in range(50)]
    curves = {"a": whole, "b": whole, "c": whole, "cut": whole[:9], "nan": [*whole[1:], math.nan]}
    screen = report(frame_of(curves))
    counts = screen.find("statuses").get_by_role("button")
    expect(counts).to_have_text(["✕1 diverged", "3 finished", "◐1 unfinished"])
    expect(screen.run_row("cut").get_by_title("unfinished", exact=True)).to_be_visible()
    expect(screen.run_row("nan").get_by_title("diverged", exact=True)).to_be_visible()

    where = screen.root.get_by_placeholder("Filter by")
    for count, runs in ((counts.first, ["nan"]), (counts.last, ["cut"]), (counts.last, [*curves])):
        count.click()
        expect(screen.listed_runs()).to_have_text(runs)
    where.fill("status!=finished")
    screen.open_tab("Table")
    expect(screen.panel.locator("td:last-child")).to_have_text(["◐unfinished", "✕diverged"])

    view = explore(frame_of(curves))
    view.runs.where = "status!=finished"
    assert "runs=['cut', 'nan']" in view.code


def test_a_hyperparameter_called_status_keeps_its_name(report):
    screen = report(frame_of({"a": [1.0, 0.5], "b": [1.0, math.nan]}, status=["old", "new"]))
    where = screen.root.get_by_placeholder("Filter by")
    screen.find("statuses").get_by_role("button", name="diverged").click()
    expect(where).to_have_value("run_status=diverged")
    where.fill("status=old")
    expect(screen.listed_runs()).to_have_text(["a"])


@pytest.mark.parametrize(("x", "places"), [("step", [6, 12]), ("elapsed", [100, 200])])
def test_a_curve_is_marked_where_its_run_resumed(report, tmp_path, x, places):
    write(tmp_path / "logs" / "a", curve(range(6)))
    again = start(12, T0 + 199), curve(range(12, 20), time=T0 + 200)
    write(tmp_path / "logs" / "a", curve(range(6, 12), time=T0 + 100), *again, name="tfevents.2")
    write(tmp_path / "logs" / "b", curve(range(20), plus=9))
    screen = report(tmp_path / "logs", x=x)
    resumed, whole = eventually(lambda: screen.drawn("loss", "marks"))
    assert ([mark["x"] for mark in resumed], whole) == (places, [])
    expect(screen.panel).to_contain_text("◇ marks where a run resumed.")
    line = screen.chart("loss")["lines"][0]
    screen.page.mouse.move(line["across"][6], line["down"][6])
    expect(screen.tooltip.locator("td")).to_have_text(["a", "resumed", str(places[0])])


def test_a_fork_is_marked_where_it_leaves_its_parent(report, tmp_path):
    logs = tmp_path / "logs"
    write(logs / "trunk", curve(range(40)))
    write(logs / "branch", curve(range(21, 40), plus=5, time=T0 + 900))
    (logs / "trunk" / "config.yaml").write_text("lr: 0.1")
    (logs / "branch" / "config.yaml").write_text(f"lr: 0.5\nresume_from: {logs}/trunk/step_20.pt")
    screen = report(logs)
    [mark], trunk = eventually(lambda: screen.drawn("loss", "marks"))
    assert (mark["x"], mark["text"], trunk) == (21, "forked from trunk", [])
    expect(screen.panel).to_contain_text("▷ marks where a run forked.")
