"""A copy equals its source's selection, whatever the files, events and filters."""

import random

import pytest

from tests.copying.checks import copy_and_compare
from tests.events import NAME, T0, event, flipped, start, version, write

PLUGINS = {"tensor": "scalars", "note/text_summary": "text", "odd": "mine"}


def value(rng, tag, named):
    """As in TensorFlow 1, only a tag's first tensor in a file has metadata."""
    if tag == "picture":
        return {"tag": "a", "image": {"encoded_image_string": rng.randbytes(4)}}
    if tag not in PLUGINS:
        return {"tag": tag, "simple_value": rng.choice([-1, rng.random()])}
    data = {"dtype": 1, "float_val": [rng.random()]}
    if PLUGINS[tag] == "text":
        data = {"dtype": 7, "string_val": [b"%d" % rng.randrange(99)]}
    metadata = {} if tag in named else {"metadata": {"plugin_data": {"plugin_name": PLUGINS[tag]}}}
    named.add(tag)
    return {"tag": tag, "tensor": data, **metadata}


def records(rng, time):
    yield version(time)
    step, named = rng.choice([0, 0, 3, 8]), set()
    for _ in range(rng.randrange(12)):
        time += 1
        tags = rng.sample(["a", "b", "picture", *PLUGINS], rng.randint(1, 3))
        yield event(step, time, summary={"value": [value(rng, tag, named) for tag in tags]})
        step += rng.choice([0, 1, 1, 1, 2, -2])
        if rng.random() < 0.1:
            yield rng.choice([start(step, time), flipped(event(step, time), 14)])


@pytest.mark.parametrize("seed", range(20))
def test_a_random_log(tmp_path, seed):
    rng = random.Random(seed)
    for run in range(8):
        for number in range(rng.randint(1, 3)):
            time = T0 + number * rng.choice([0.3, 100])
            write(tmp_path / f"logs/{run}", list(records(rng, time)), name=f"{NAME}.{number}")
    choices = {
        "steps": [None, "last", slice(2, 9), slice(1, None, 2)],
        "max_points": [None, None, 3],
        "tags": [None, ["a", "note"], ["b", "tensor", "odd"]],
        "kinds": [None, None, ["scalars", "text"], ["images", "tensors"]],
    }
    filters = {name: rng.choice(options) for name, options in choices.items()}
    copy_and_compare(tmp_path / "logs", tmp_path / "copy", **filters)
