// A score against each hyperparameter that differs, the most important first. A dot is a run, and
// dragging over dots selects their runs.

import { Grid } from "../chart/grid.js";
import { savePng } from "../chart/save.js";
import { bar, checkbox, dropdown, setting, wide } from "../controls.js";
import { button, element } from "../dom.js";
import { formatValue, plural } from "../format.js";
import { valueOf } from "../sidebar/filters.js";
import { STATISTICS } from "./table.js";

const UNSELECTED = "rgba(128, 128, 128, 0.45)";
/** Up to this many numbers are set side by side like words, each with its label. */
const MOST_LEVELS = 6;
/** Numbers that span this ratio get a log axis. */
const LOG_RATIO = 50;
const LONGEST_LABEL = 14;
/** As shares of the room between two labels: from one dot to the next, and the most for all. */
const [DOT_GAP, MOST_SPREAD] = [0.06, 0.5];

export function sweepPanel(page) {
  const { store, root } = page;
  const chosen = { tag: null, statistic: null };
  /** By hyperparameter, the dots that its card shows. */
  const dots = new Map();
  const scores = () => store.contents.sweep?.scores ?? [];
  const score = () =>
    scores().find(({ tag }) => tag === chosen.tag) ?? scores().find((each) => each.is_default);
  const statistic = () => chosen.statistic ?? "last";
  const choose = (what) => (value) => {
    chosen[what] = value;
    store.changed();
  };
  const toolbar = bar(
    dropdown("Score", () => STATISTICS, { get: statistic, set: choose("statistic") }),
    wide(
      dropdown("of", () => scores().map(({ tag }) => [tag, tag]), {
        get: () => score()?.tag,
        set: choose("tag"),
      }),
    ),
    checkbox("Log y", "", setting(store, "logy", { y_ranges: [] })),
  );
  const note = element("div.note");
  const grid = new Grid(page, (name) => ({
    onbox: (xRange, yRange) => {
      const within = (value, range) => !range || (value >= range[0] && value <= range[1]);
      const inside = dots
        .get(name)
        .filter(({ x, y }) => within(x[0], xRange) && within(y[0], yRange));
      const runs = new Set(inside.map((dot) => dot.run));
      if (runs.size) store.set({ runs: store.catalog.runs.filter((run) => runs.has(run)) });
    },
    onreset: () => store.set({ runs: store.matchingRuns }),
  }));

  function draw(card, { key: name, share }) {
    const hparam = store.catalog.hparams.find((each) => each.name === name);
    const scored = scoredRuns(store, score(), hparam);
    const { place, axis } = layoutOf(hparam, scored);
    dots.set(name, dotsOf(store, score(), statistic(), scored, place));
    const save = button("PNG", "Save a picture", () =>
      savePng(`${score().tag} by ${name}`, card.plot, [], root),
    );
    card.setHeading(name, [save], [importanceBar(share)]);
    const names = { xName: name, yName: score().tag };
    card.plot.draw({
      lines: dots.get(name),
      ...names,
      ...axis,
      logy: store.settings.logy,
      isScatter: true,
    });
  }

  function update() {
    toolbar.update();
    const known = new Set(store.catalog.hparams.map(({ name }) => name));
    const shares = (score()?.importance[statistic()] ?? []).filter(([name]) => known.has(name));
    const runs = JSON.stringify([store.matchingRuns, store.shownRuns]);
    const inputs = [score(), statistic(), store.selection, store.settings.logy, runs];
    grid.show(
      shares.map(([key, share]) => ({ key, share })),
      inputs,
      draw,
    );
    const diverged = score()?.last.filter(
      (value, at) => !Number.isFinite(value) && score().last_step[at] >= 0,
    ).length;
    note.textContent = [
      "Drag over runs to select them, and double-click to select all.",
      diverged ? `A cross marks the ${plural(diverged, "run")} that diverged.` : "",
      ...(store.contents.sweep?.remarks ?? []),
    ].join(" ");
  }
  return { node: element("div.panel.sweep", {}, toolbar.node, grid.node, note), update };
}

function importanceBar(share) {
  if (share === null) return element("span", {}, "importance unknown: too few runs");
  const title = "The share of the score's variance that this hyperparameter explains by itself";
  return element(
    "span",
    { title },
    element("meter", { value: share }),
    `importance ${Math.round(100 * share)}%`,
  );
}

/** The runs that pass the filters and have the score, each with its `row` and its `value`. */
function scoredRuns(store, score, hparam) {
  const matching = new Set(store.matchingRuns);
  return store.contents.sweep.runs
    .map((run, row) => ({ run, row, value: valueOf(hparam, store.places.get(run)) }))
    .filter(({ run, row }) => matching.has(run) && !Number.isNaN(score.last_step[row]));
}

/** The x `axis` for the values that the scored runs have, and the `place` on it of such a run. */
function layoutOf(hparam, scored) {
  // Shuffled, since the order of the names would draw slopes that mean nothing.
  const turn = ({ row }) => Math.abs(1e4 * Math.sin(row ** 2 + 1)) % 1;
  const shuffled = scored.toSorted((a, b) => turn(a) - turn(b));
  const byValue = Map.groupBy(shuffled, ({ value }) => value);
  const values = hparam.values.filter((value) => !scored.length || byValue.has(value));
  if (values.length > MOST_LEVELS && values.every(({ number }) => number !== null)) {
    const [low, high] = [values[0].number, values.at(-1).number];
    return {
      place: ({ value }) => value.number,
      axis: { logx: low > 0 && high / low >= LOG_RATIO, xPadding: 0.05 },
    };
  }
  const shorten = (label, number) => {
    if (label.length <= LONGEST_LABEL) return label;
    return number === null ? `…${label.slice(1 - LONGEST_LABEL)}` : formatValue(number);
  };
  const levels = new Map(values.map((value, level) => [value, level]));
  return {
    // Spread sideways, or runs with like scores would hide each other.
    place: (each) => {
      const alike = byValue.get(each.value);
      const gap = Math.min(DOT_GAP, MOST_SPREAD / alike.length);
      return levels.get(each.value) + gap * (alike.indexOf(each) - (alike.length - 1) / 2);
    },
    axis: {
      xLabels: values.map(({ label, number }) => shorten(label ?? "none", number)),
      xRange: [-0.5, values.length - 0.5],
    },
  };
}

/** A line of one point for each run that has the score. The selected come last, to lie on top. */
function dotsOf(store, score, statistic, scored, place) {
  const dots = scored.map((each) => {
    const { run, row, value } = each;
    const [x, y] = [[place(each)], [score[statistic][row]]];
    const colour = store.selected.has(run) ? store.colourOf(run) : UNSELECTED;
    const crosses = Number.isFinite(score.last[row]) ? null : [x, y];
    return { run, x, y, colour, crosses, label: store.labelOf(run), xLabel: value.label ?? "none" };
  });
  return dots.sort((a, b) => store.selected.has(a.run) - store.selected.has(b.run));
}
