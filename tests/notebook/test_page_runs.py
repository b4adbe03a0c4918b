"""Finding runs in the page: their names, the filters, their status, and where they resumed."""

import pytest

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
