"""Config files as programs and people write them."""

import argparse
import collections
import pathlib
import sys

import numpy as np
import pandas as pd
import pytest
import yaml

import tbframe
from tests.events import read_every_way
from tests.hparams.runs import make_run, values_by_run


@pytest.fixture(params=["libyaml", "python"], autouse=True)
def _yaml_parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.delattr(yaml, "CSafeLoader", raising=False)
        for module in "yaml_loader", "yaml_templates":
            monkeypatch.delitem(sys.modules, f"tbframe._hparams.{module}", raising=False)


def read_config(folder, content, name="config.yaml"):
    make_run(folder / "a", files={name: content})
    return values_by_run(folder)["a"]


def test_scalars_get_the_type_that_a_person_means(tmp_path):
    spelled = {
        "3": 3,
        "1e-3": 0.001,
        "1E5": 1e5,
        "2.": 2.0,
        "010": 10,
        "1_000": 1000,
        "0x10": 16,
        "-.inf": -np.inf,
        "yes": True,
        "False": False,
        "'3'": "3",
        "!!str 3": "3",
        "12:30": "12:30",
        "2024-01-01": "2024-01-01",
        "2024_01": "2024_01",
        "${a.b}": "${a.b}",
        "1234e567": "1234e567",
        "none": "none",
        "!custom 5": "5",
    }
    found = read_config(tmp_path, "".join(f"k{at}: {text}\n" for at, text in enumerate(spelled)))
    assert list(map(repr, found.values())) == list(map(repr, spelled.values()))


def test_nesting_aliases_and_merges(tmp_path):
    content = "base: &b {lr: 1, wd: 2}\nopt:\n  wd: 3\n  <<: *b\non: {1: [a, {b: 2}]}\nnothing: ~"
    assert read_config(tmp_path, content) == {
        "base.lr": 1,
        "base.wd": 2,
        "opt.lr": 1,
        "opt.wd": 3,
        "on.1": ["a", {"b": 2}],
    }


class AttributeDict(dict):
    pass


def test_python_objects_become_plain_data(tmp_path):
    args = argparse.Namespace(depth=2)
    args.itself = args
    config = {
        "args": args,
        "betas": (0.9, 0.99),
        "folder": pathlib.PurePosixPath("/data/set"),
        "loss": collections.Counter,
        "lr": np.float64(0.25),
        "more": AttributeDict(x=1),
        "ordered": collections.OrderedDict(y=2),
    }
    assert read_config(tmp_path, yaml.dump(config), "hparams.yaml") == {
        "args.depth": 2,
        "betas": [0.9, 0.99],
        "folder": "/data/set",
        "loss": "collections.Counter",
        "lr": 0.25,
        "more.x": 1,
        "ordered.y": 2,
    }


def test_nothing_is_executed(tmp_path):
    target = str(tmp_path / "made")
    assert read_config(tmp_path, f"x: !!python/object/apply:os.mkdir ['{target}']") == {
        "x": [target]
    }
    assert not pathlib.Path(target).exists()


@pytest.mark.parametrize("name", ["config.yaml", "config.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_files_saved_on_windows(tmp_path, name, encoding):
    content = '{\r\n  "name": "café",\r\n  "lr": 1e-3\r\n}\r\n'.encode(encoding)
    assert read_config(tmp_path, content, name) == {"name": "café", "lr": 0.001}


@pytest.mark.parametrize("name", ["config.yaml", "config.json"])
@pytest.mark.parametrize("content", ["", "\n", "{}\n", "null"])
def test_an_empty_file_is_no_fault(tmp_path, name, content):
    assert read_config(tmp_path, content, name) == {}


def test_a_lookup_table_stays_one_value_and_odd_text_is_spelled_out(tmp_path):
    labels = ", ".join(f'"{number}": "x"' for number in range(1000))
    found = read_config(tmp_path, f'{{"id2label": {{{labels}}}, "a": "\\ud800"}}', "config.json")
    assert (len(found), len(found["id2label"]), found["a"]) == (2, 1000, "\\ud800")


LAUGHS = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99))
NAMES = "a0: &a0 1\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{{', '.join(f'{key}: *a{n}' for key in range(8))}}}\n" for n in range(5)
)
BROKEN = {
    "syntax": ("config.yaml", "a: 1\nb: [2\nc: 3", "not valid YAML .*line 3"),
    "tabs": ("config.yaml", "a:\n\tb: 1", "indented with a tab.*line 2"),
    "alias": ("config.yaml", "a: *b", "has no anchor"),
    "documents": ("config.yaml", "a: 1\n---\na: 2", "2 YAML documents"),
    "list": ("config.yaml", "- 1", "does not hold a mapping"),
    "binary": ("config.yaml", b"\xff\xfea\0\0\xd8", "not text"),
    "large": ("config.yaml", "a: " + "x" * 2**20, "over the limit of 1,048,576"),
    "laughs": ("config.yaml", LAUGHS, "aliases are written out"),
    "deep": ("config.yaml", "a: " + "[" * 200 + "]" * 200, "nested more than"),
    "deep by aliases": ("config.yaml", CHAIN, "nested more than"),
    "deep alias as a key": ("config.yaml", CHAIN + "? *a99\n: 1", "nested more than"),
    "many names by aliases": ("config.yaml", NAMES, "over 20,000 names"),
    "deep JSON": ("config.json", "[" * 100_000, "nested more than"),
    "cut JSON": ("params.json", '{"a": 1,\n"b', "not valid JSON .*line 2"),
    "long name": ("params.json", f'{{"{"a" * 2000}": 1}}', "name of over"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_is_a_warning_that_costs_nothing_else(tmp_path, case):
    name, content, cause = BROKEN[case]
    make_run(tmp_path / "seed=1", files={name: content, "hparams.yaml": "lr: 2"})
    make_run(tmp_path / "seed=2")
    with pytest.warns(tbframe.HparamsWarning, match=f"seed=1/{name}: .*{cause}"):
        frame = read_every_way(tmp_path, hparams=True)
    assert frame[["seed", "lr"]].fillna(0).to_dict("list") == {"seed": [1, 2], "lr": [2, 0]}
    assert len(tbframe.read_tfevents(tmp_path, runs="seed=2", hparams=True)) == 1


def test_a_dangling_link_is_a_warning(tmp_path):
    make_run(tmp_path)
    (tmp_path / "config.yaml").symlink_to("gone")
    with pytest.warns(tbframe.HparamsWarning, match="dangling link"):
        assert list(tbframe.Logs(tmp_path).hparams()) == ["run"]


@pytest.mark.parametrize("name", ["config.yaml", "config.json"])
@pytest.mark.parametrize(("word", "encoding"), [("café", "cp1252"), ("сеть", "cp1251")])
def test_bytes_that_are_not_unicode_stay_as_escapes(tmp_path, name, word, encoding):
    content = f'{{"name": "{word}", "lr": 1e-3}}'.encode(encoding)
    with pytest.warns(tbframe.HparamsWarning, match=f"{name}: .*not UTF-8.*Save it as UTF-8"):
        found = read_config(tmp_path, content, name)
    assert found == {"name": word.encode(encoding).decode(errors="backslashreplace"), "lr": 0.001}


def test_a_value_of_many_digits_and_a_letter_is_text(tmp_path):
    assert read_config(tmp_path, f"a: {'1' * 200_000}x") == {"a": "1" * 200_000 + "x"}


SHAPES = [
    "a: {0}\nb:\n  c: {1}\n  d: [1, 2]\n",
    "a: {0}\r\nb: {1}\r\n",
    "a: |\n  b: {0}\nc: {1}\n",
    "a: 'x\n  b: {0}\n  y'\nc: {1}\n",
    "a: {0}\n  more\nb: {1}\n",
    "# a: {0}\nb: &x\n  c: {1}\nd: *x\ne:\n  <<: *x\n  f: {0}\n",
    "a:\n- b: {0}\n  c: {1}\n- d\n",
    "a: {{b: {0}\n  , c: {1}\n  }}\n",
    "a:\n- {0}\n- - {1}\n  - 2\nb: !!seq\n  - {0}\n",
    "a: x\n  - y\nb: {0}\nc: >\n  - {1}\n",
]
VALUES = [
    (1, "adam"),
    (2.5, "true"),
    ("-1", "x/y.z"),
    ("/a/epoch=1.ckpt", '"a: 1 # b"'),
    ("[]", '[1, "2, 3",a]'),
    ('""', '"\\x41"'),
    ("[[1], 2]", "'3'"),
]


def is_yaml(text):
    try:
        return bool(yaml.safe_load(text))
    except yaml.YAMLError:
        return False


@pytest.mark.parametrize("shape", SHAPES)
def test_configs_that_differ_only_in_their_values_each_get_their_own(tmp_path, shape):
    texts = [text for pair in VALUES if is_yaml(text := shape.format(*pair))]
    assert len(texts) >= 3
    for number, content in enumerate(texts):
        make_run(tmp_path / str(number), files={"config.yaml": content.encode()})
    expected = [pd.json_normalize(yaml.safe_load(each)).to_dict("records")[0] for each in texts]
    assert list(values_by_run(tmp_path).values()) == expected
