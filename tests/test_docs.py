"""The manual's examples run, and its links lead somewhere."""

import json
import re
import shutil
from itertools import product
from pathlib import Path

import pytest

import tbframe
from tests.events import curve, tensor, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?:<!-- (not run|warns): (.*?) -->\n+)?```python\n(.*?)```", re.DOTALL)

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def framework_logs(example_files):
    shutil.copytree(ROOT / "tests" / "data" / "frameworks", "frameworks")
    for number, lr in enumerate([1e-5, 3e-5]):
        trial = Path(
            f"ray_results/TorchTrainer_a1b2c_0000{number}_{number}_lr=0.0000_2024-05-06_15-57-11"
        )
        write(trial, curve([1, 2], "ray/tune/loss", plus=-number))
        (trial / "params.json").write_text(json.dumps({"train_loop_config": {"lr": lr}}))
    for env, algorithm, seed in product(("Ant", "Hopper"), ("ppo", "sac"), range(3)):
        settings = f"|param|value|\n|-|-|\n|exp_name|{algorithm}|\n|seed|{seed}|\n|env_id|{env}|"
        text = {"plugin": "text", "dtype": "DT_STRING", "string_val": [settings.encode()]}
        returns = curve(
            range(20), "charts/episodic_return", plus=seed + len(env) * ord(algorithm[0])
        )
        folder = Path(f"runs/{env}__{algorithm}__{seed}__1700000000")
        write(folder, tensor("hyperparameters/text_summary", 0, shape=[1], **text), returns)


@every_page
@pytest.mark.usefixtures("framework_logs")
def test_examples_run_in_order(page):
    text, namespace = page.read_text(), {"__name__": "example"}
    for match in EXAMPLE.finditer(text):
        padding = "\n" * text.count("\n", 0, match.start(3))  # So that errors name the right line.
        code = compile(padding + match[3], str(page), "exec")
        if match[1] == "warns":
            with pytest.warns(getattr(tbframe, match[2])):
                exec(code, namespace)
        elif not match[1]:
            exec(code, namespace)


@every_page
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
