"""Logs whose every name is markup."""

from tests.events import curve, image, summary, write

IMAGE_RUN = "<img src=x onerror=window.hit=1>"
SCRIPT_RUN = "</script><script>window.hit=2<!--"
TAG = "<b>$x$ %{y} &amp;</b>"


def write_hostile_names(folder):
    text = {
        "tensor": {"dtype": "DT_STRING", "string_val": [IMAGE_RUN.encode()]},
        "metadata": {"plugin_data": {"plugin_name": "text"}},
    }
    for run, plus in ((IMAGE_RUN, 0), (SCRIPT_RUN, 5)):
        media = image(f"{TAG}!", 0, b"GIF89a"), summary(0, tag=f"{TAG}?", **text)
        write(folder / run, curve(range(9), TAG, plus=plus), *media)
    (folder / IMAGE_RUN / "hparams.yaml").write_text(f"'<i>': '{IMAGE_RUN}'")
    (folder / IMAGE_RUN / "events.out.tfevents.2").write_text("<b>no log</b>" * 9)


def check_names_stay_text(screen, expect):
    """Go through the lists, a tooltip, a warning and the panels."""
    expect(screen.listed_runs()).to_have_text([SCRIPT_RUN, IMAGE_RUN])
    expect(screen.titles()).to_have_text([TAG])
    expect(screen.find("warning")).to_contain_text(IMAGE_RUN)
    screen.card(TAG).scroll_into_view_if_needed()
    screen.page.mouse.move(*screen.place(TAG, 0.5, 0.32))
    expect(screen.tooltip).to_contain_text(SCRIPT_RUN)
    screen.assert_no_markup()
    for title, text in [("Table", "<i>"), ("Sweep", "<i>"), ("Images", TAG), ("Text", TAG)]:
        screen.open_tab(title)
        expect(screen.root.get_by_role("tabpanel", name=title)).to_contain_text(text)
        screen.assert_no_markup()
    expect(screen.panel.locator("pre")).to_have_text([IMAGE_RUN] * 2)
