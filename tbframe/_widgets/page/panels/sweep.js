// A score against each hyperparameter that differs, the most important first. A dot is a run, and
// dragging over dots selects their runs.

import { Grid } from "../chart/grid.js";
import { savePng } from "../chart/save.js";
import { bar, checkbox, dropdown, setting } from "../controls.js";
import { button, element } from "../dom.js";
import { plural } from "../format.js";
import { valueOf } from "../sidebar/filters.js";
import { STATISTICS } from "./table.js";

const UNSELECTED = "rgba(128, 128, 128, 0.45)";
/** Up to this many numbers are set side by side like words, each with its label. */
const MOST_LEVELS = 6;
/** Numbers that span this ratio get a log axis. */
const LOG_RATIO = 50;
const LONGEST_LABEL = 14;
const GOLDEN_RATIO = 0.618034;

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
    dropdown("of", () => scores().map(({ tag }) => [tag, tag]), {
      get: () => score()?.tag,
      set: choose("tag"),
    }),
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
    const { place, axis } = layoutOf(hparam);
    dots.set(name, dotsOf(store, score(), statistic(), hparam, place));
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
  const title = "The share of the score's variance that this hyperparameter explains";
  return element(
    "span",
    { title },
    element("meter", { value: share }),
    `importance ${Math.round(100 * share)}%`,
  );
}

/** The x `axis` for a hyperparameter, and the `place` on it of a value of the run at a row. */
function layoutOf({ values }) {
  if (values.length > MOST_LEVELS && values.every(({ number }) => number !== null)) {
    const [low, high] = [values[0].number, values.at(-1).number];
    return {
      place: ({ number }) => number,
      axis: { logx: low > 0 && high / low >= LOG_RATIO, xPadding: 0.05 },
    };
  }
  const shorten = (label) =>
    label.length > LONGEST_LABEL ? `…${label.slice(1 - LONGEST_LABEL)}` : label;
  const levels = new Map(values.map((value, level) => [value, level]));
  return {
    // Spread sideways, or runs with like scores would hide each other.
    place: (value, row) => levels.get(value) + 0.4 * (((row * GOLDEN_RATIO) % 1) - 0.5),
    axis: {
      xLabels: values.map(({ label }) => shorten(label ?? "none")),
      xRange: [-0.5, values.length - 0.5],
    },
  };
}

/** A line of one point for each run that has the score. The selected come last, to lie on top. */
function dotsOf(store, score, statistic, hparam, place) {
  const matching = new Set(store.matchingRuns);
  const dots = store.contents.sweep.runs.flatMap((run, row) => {
    if (!matching.has(run) || Number.isNaN(score.last_step[row])) return [];
    const value = valueOf(hparam, store.places.get(run));
    const [x, y] = [[place(value, row)], [score[statistic][row]]];
    const colour = store.selected.has(run) ? store.colourOf(run) : UNSELECTED;
    const crosses = Number.isFinite(score.last[row]) ? null : [x, y];
    return [
      { run, x, y, colour, crosses, label: store.labelOf(run), xLabel: value.label ?? "none" },
    ];
  });
  return dots.sort((a, b) => store.selected.has(a.run) - store.selected.has(b.run));
}
