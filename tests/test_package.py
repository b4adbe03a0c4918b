"""What importing does, and life without the kernel."""

import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

import tbframe
from tests.events import curve, image, write

HEAVY = "IPython PIL dask fsspec ipywidgets matplotlib plotly scipy tensorboard torch tqdm yaml"


def test_importing_and_reading_load_nothing_heavy(python, tmp_path):
    write(tmp_path, curve([1]))
    said = python(f"""
        import sys, pandas
        print(len(pandas.read_tfevents({str(tmp_path)!r}).tb.summary()))
        print(*set({HEAVY!r}.split()) & set(sys.modules))
    """)
    assert said.stdout.split() == ["1"]


@pytest.mark.parametrize("ours_first", [True, False])
@pytest.mark.parametrize(
    "module",
    [
        "tensorboard.backend.event_processing.event_accumulator",
        "tensorboardX",
        "tensorflow",
        "torch.utils.tensorboard",
    ],
)
def test_it_works_beside_other_users_of_the_same_messages(python, tmp_path, module, ours_first):
    if not find_spec(library := module.partition(".")[0]):
        pytest.skip(f"{library} is not installed")
    read = f"print(len(tbframe.read_tfevents({str(write(tmp_path, curve([1])))!r}, cache=False)))"
    said = python(
        f"{read}\nimport {module}\n{read}", first="" if ours_first else f"import {module}"
    )
    assert said.stdout.split() == ["1", "1"]


def test_without_the_kernel_large_work_says_so_once(python, tmp_path):
    small = write(tmp_path / "small", curve([1]))
    large = write(tmp_path / "large", image("i", 0, bytes(40 << 20)), curve([1, 2]))
    said = python(
        f"""
        import warnings
        for path in {[str(small), str(large), str(large)]}:
            with warnings.catch_warnings(record=True, action="always") as caught:
                rows = len(tbframe.read_tfevents(path, cache=False))
            print(rows, ["slow path" in str(each.message) for each in caught])
        """,
        first="import sys; sys.modules['tbframe._scan._kernel'] = None",
    )
    assert said.stdout.splitlines() == ["1 []", "2 [True]", "2 []"]


def test_a_source_tree_that_shadows_the_installed_package_says_so(python, tmp_path, monkeypatch):
    if not find_spec("tbframe._scan._kernel"):
        pytest.skip("the C kernel was not built")
    package = Path(tbframe.__file__).parent
    unbuilt = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(package, tmp_path / "tbframe", ignore=unbuilt)
    write(tmp_path / "logs", curve([1]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    # An editable install's finder would lend its kernel to the copy.
    plain = "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'ditable' not in repr(f)]"
    said = python("tbframe.read_tfevents('logs')", first=plain).stderr
    assert f"shadows the package installed in {str(package.parent)!r}" in said
    assert "compiler" not in said
