"""Work a widget as its page would, and read what the page is sent."""

import base64
import gzip
import html
import itertools
import json
import re

import ipywidgets
import numpy as np
import pandas as pd

_numbers = itertools.count(1)


def frame_of(curves, **hparams):
    return pd.concat(
        pd.DataFrame(
            {"run": run, "tag": "loss", "step": range(len(values)), "value": values}
        ).assign(**{name: column[at] for name, column in hparams.items()})
        for at, (run, values) in enumerate(curves.items())
    )


def open_widgets():
    module = ipywidgets.widgets.widget
    return module._instances if hasattr(module, "_instances") else ipywidgets.Widget.widgets


# The explorer


def unpack(data):
    """Arrays of numbers become lists."""
    start = 8 + int.from_bytes(data[:8], "little")

    def revive(value):
        if "$array" not in value:
            return value
        dtype, offset, count = value["$array"]
        array = np.frombuffer(data, dtype, count, start + offset)
        return array.tobytes() if dtype == "uint8" else array.tolist()

    return json.loads(data[8:start], object_hook=revive)


def report_parts(page):
    return unpack(gzip.decompress(base64.b64decode(re.search('data: "(.*)"', page)[1])))


def sent(view, name):
    return unpack(view.get_state(f"_{name}")[f"_{name}"])


def request(view, name, **fields):
    message = {"request": name, "page": "test", "number": next(_numbers), **fields}
    view._handle_custom_msg({"json": json.dumps(message)}, [])


def change(view, **changes):
    request(view, "change", changes=changes)


def panel(view, name):
    change(view, panel=name)
    return sent(view, "content")[name]


def drawing(view):
    return sent(view, "content").get("charts") or {"charts": []}


def lines(view, tag):
    charts = [chart for chart in drawing(view)["charts"] if chart["tag"] == tag]
    found = [line for chart in charts for line in chart.get("averages", chart.get("lines"))]
    return {line.get("group") or line["run"]: line for line in found}


def colours(view):
    selection = sent(view, "selection")
    return {
        r: look["colour"] for r, look in zip(selection["runs"], selection["looks"], strict=True)
    }


def notices(view):
    said = sent(view, "notices")
    return " ".join(said["failures"] + said["warnings"])


def status(view):
    return sent(view, "notices")["status"]


# The pickers


def parts(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from parts(child)


def part(widget, name):
    return next(each for each in parts(widget) if f"tbframe-{name}" in each._dom_classes)


def control(widget, description):
    return next(w for w in parts(widget) if getattr(w, "description", None) == description)


def text(widget, name):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", part(widget, name).value)).split())


def listed(picker):
    return [label for label, _ in part(picker, "list").options]


def click(picker, *rows):
    part(picker, "list").set_state({"index": list(rows)})
