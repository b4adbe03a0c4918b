from pathlib import Path

import pytest

from tests.notebook.lab import jupyter_environment

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

FOLDER = Path(__file__).parents[2] / "notebooks"

# A widget shows its failures instead of raising them.
NO_WIDGET_FAILED = """
from tests.notebook.page import open_widgets, sent
for widget in list(open_widgets().values()):
    if type(widget).__name__ == "Explorer":
        assert not sent(widget, "notices")["failures"]
    assert all(output["output_type"] != "error" for output in getattr(widget, "outputs", ()))
"""


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebook_stores_no_outputs_and_runs_without_a_warning(path, tmp_path, monkeypatch):
    for name, value in (jupyter_environment(tmp_path) | {"TMPDIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)

    notebook.cells.append(nbformat.v4.new_code_cell(NO_WIDGET_FAILED))
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=60)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert any("application/vnd.jupyter.widget-view+json" in o.get("data", ()) for o in outputs)
