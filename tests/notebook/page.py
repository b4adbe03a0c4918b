"""Work a widget as its page would, and read what the page is sent."""

import html
import re

import numpy as np


def parts(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from parts(child)


def part(widget, name):
    return next(each for each in parts(widget) if f"tbframe-{name}" in each._dom_classes)


def having(widget, trait):
    return next(each for each in parts(widget) if each.has_trait(trait))


def control(widget, description):
    return next(w for w in parts(widget) if getattr(w, "description", None) == description)


def text(widget, name):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", part(widget, name).value)).split())


def listed(picker):
    return [label for label, _ in part(picker, "list").options]


def click(picker, *rows):
    part(picker, "list").set_state({"index": list(rows)})


def open_tab(view, title):
    tabs = having(view, "titles")
    tabs.selected_index = tabs.titles.index(title)


def drawing(view):
    return having(view, "drawing").drawing


def lines(view, tag):
    charts = [chart for chart in drawing(view).get("charts", ()) if chart["tag"] == tag]
    return {line["name"]: line for chart in charts for line in chart["lines"]}


def xs(line):
    return np.frombuffer(line["x"]).tolist()


def ys(line):
    return np.frombuffer(line["y"]).tolist()


def table(view):
    return {column["title"]: column["texts"] for column in having(view, "cells").cells["columns"]}
