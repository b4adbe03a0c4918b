"""The progress bar in a real kernel."""

import nbformat
from nbclient import NotebookClient

from tests.events import curve, write
from tests.notebook.lab import jupyter_environment


class Watcher(NotebookClient):
    """Keeps all that was displayed, and not only what is left to be saved."""

    displayed = ()

    def process_message(self, msg, cell, cell_index):
        self.displayed += (msg["content"].get("data"),)
        return super().process_message(msg, cell, cell_index)


def test_a_bar_comes_only_once_the_work_is_long_and_leaves_nothing(tmp_path, monkeypatch):
    for name, value in jupyter_environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    write(tmp_path / "logs", curve(range(10)))
    read = f"import tbframe; df = tbframe.read_tfevents({str(tmp_path / 'logs')!r}, cache=False)"
    patience = "import tbframe._util.progress as bar; bar._PATIENCE_SECONDS = {}; "
    cells = [nbformat.v4.new_code_cell(patience.format(each) + read) for each in (3600, 0)]
    client = Watcher(nbformat.v4.new_notebook(cells=cells))
    quick, long = client.execute().cells
    assert quick.outputs == []
    assert any("Indexing" in str(data) for data in client.displayed)
    assert [output.data for output in long.outputs] == [{}]
