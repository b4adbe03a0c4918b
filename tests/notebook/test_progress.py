"""The progress bar in a real kernel."""

import nbformat
from nbclient import NotebookClient

from tests.events import curve, write
from tests.notebook.lab import jupyter_environment


def test_a_notebook_gets_a_bar_only_once_the_work_is_long(tmp_path, monkeypatch):
    for name, value in jupyter_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    write(tmp_path / "logs", curve(range(10)))
    read = f"import tbframe; df = tbframe.read_tfevents({str(tmp_path / 'logs')!r}, cache=False)"
    patience = "import tbframe._index.progress as bar; bar._PATIENCE_SECONDS = {}; "
    cells = [nbformat.v4.new_code_cell(patience.format(each) + read) for each in (3600, 0)]
    quick, long = NotebookClient(nbformat.v4.new_notebook(cells=cells)).execute().cells
    assert quick.outputs == []
    [shown] = long.outputs
    assert "application/vnd.jupyter.widget-view+json" in shown.data
    assert "Indexing" in shown.data["text/plain"]
