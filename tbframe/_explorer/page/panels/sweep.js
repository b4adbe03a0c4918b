// A score against each hyperparameter that differs, the most important first. A dot is a run, and
// dragging over dots selects their runs.

import { abridger } from "../abridge.js";
import { Grid } from "../chart/grid.js";
import { extent } from "../chart/ranges.js";
import { savePng } from "../chart/save.js";
import { asChoices, bar, checkbox, dropdown, setting, wide } from "../controls.js";
import { button, element } from "../dom.js";
import { formatValue, plural } from "../format.js";
import { addPanel } from "../panels.js";
import { hparamOf } from "../sidebar/filters.js";
import { STATISTICS } from "./table.js";

/** @import { Card } from "../chart/grid.js" */
/** @import { Store } from "../store.js" */
/** @import { Statistic, Summary } from "./table.js" */

/**
 * @typedef {Record<Statistic, [hparam: string, share: number | null][]>} Importance
 * @typedef {Summary & { importance: Importance, is_default: boolean }} Score
 * @typedef {{ runs: string[], judged: string[], scores: Score[], remarks: string[] }} Content
 * @typedef {{ run: string, row: number, value: HparamValue }} Scored
 * @typedef {Line & { run: string }} Dot
 */

/** @type {Content} */
const NOTHING = { runs: [], judged: [], scores: [], remarks: [] };
const UNSELECTED = "rgba(128, 128, 128, 0.45)";
/** Up to this many numbers are set side by side like words, each with its label. */
const MOST_LEVELS = 6;
/** Numbers that span this ratio get a log axis. */
const LOG_RATIO = 50;
const LONGEST_LABEL = 14;
/** As shares of the room between two labels: from one dot to the next, and the most for all. */
const [DOT_GAP, MOST_SPREAD] = [0.06, 0.5];

addPanel("sweep", "Sweep", sweepPanel);

/** @param {Page} page */
function sweepPanel(page) {
  const { store, root } = page;
  /** @returns {Content} */
  const content = () => store.contents.sweep ?? NOTHING;
  /** @returns {{ tag?: string, statistic?: Statistic }} */
  const chosen = () => store.settings.focus.sweep ?? {};
  const chosenScore = () =>
    content().scores.find(({ tag }) => tag === chosen().tag) ??
    content().scores.find((score) => score.is_default);
  const statistic = () => chosen().statistic ?? "last";
  /** Python judges the runs that pass the filters, but a report has only what was saved. */
  const otherRuns = () => {
    const { judged } = content();
    return JSON.stringify(judged) === JSON.stringify(store.matchingRuns) ? null : judged.length;
  };
  const toolbar = bar(
    dropdown("Score", () => STATISTICS, {
      get: statistic,
      set: (statistic) => store.choose("sweep", { statistic }),
    }),
    wide(
      dropdown("of", () => asChoices(content().scores.map(({ tag }) => tag)), {
        get: () => chosenScore()?.tag,
        set: (tag) => store.choose("sweep", { tag }),
      }),
    ),
    checkbox("Log y", "", setting(store, "logy", { y_ranges: [] })),
  );
  const note = element("div.note");
  /** @type {Map<string, Dot[]>} By hyperparameter, the dots that its card shows. */
  const dots = new Map();
  const grid = new Grid(page, (name) => ({
    onbox(xRange, yRange) {
      const inside = dots
        .get(name)
        ?.filter(({ x, y }) => within(x[0], xRange) && within(y[0], yRange));
      const runs = new Set(inside?.map((dot) => dot.run));
      if (runs.size) store.set({ runs: store.catalog.runs.filter((run) => runs.has(run)) });
    },
    onreset: () => store.set({ runs: store.matchingRuns }),
  }));

  /**
   * @param {Card} card
   * @param {{ hparam: Hparam, score: Score, share: number | null }} item
   */
  function draw(card, { hparam, score, share }) {
    const { name } = hparam;
    const scored = scoredRuns(store, content(), score, hparam);
    const { place, axis } = layoutOf(hparam, scored);
    const lines = dotsOf(store, score, statistic(), scored, place);
    dots.set(name, lines);
    const save = button("PNG", "Save a picture", () =>
      savePng(`${score.tag} by ${name}`, card.plot, [], root),
    );
    card.setHeading(name, [save], [importanceBar(share, otherRuns())]);
    const { logy } = store.settings;
    card.plot.draw({ lines, xName: name, yName: score.tag, ...axis, logy, isScatter: true });
  }

  function update() {
    toolbar.update();
    const score = chosenScore();
    const items = score?.importance[statistic()].flatMap(([key, share]) => {
      const hparam = store.catalog.hparams.find(({ name }) => name === key);
      return hparam ? [{ key, hparam, score, share }] : [];
    });
    const runs = JSON.stringify([store.matchingRuns, store.shownRuns]);
    grid.show(items ?? [], [score, statistic(), store.selection, store.settings.logy, runs], draw);
    const matching = new Set(store.matchingRuns);
    const diverged = content().runs.filter(
      (run, at) =>
        score && matching.has(run) && !Number.isFinite(score.last[at]) && score.last_step[at] >= 0,
    ).length;
    note.textContent = [
      items?.length === 0
        ? "No hyperparameter differs among the runs that have this score and pass the filters."
        : "Drag over runs to select them, and double-click to select all.",
      diverged ? `A cross marks the ${plural(diverged, "run")} that diverged.` : "",
      ...content().remarks,
    ].join(" ");
  }
  return { node: element("div.panel.sweep", {}, toolbar.node, grid.node, note), update };
}

/**
 * @param {number} value
 * @param {Span | null} range
 */
function within(value, range) {
  return !range || (value >= range[0] && value <= range[1]);
}

/**
 * @param {number | null} share
 * @param {number | null} otherRuns How many runs it is of, unless they are those that are shown.
 */
function importanceBar(share, otherRuns) {
  if (share === null) return element("span", {}, "importance unknown: too few runs");
  const scope = otherRuns === null ? "" : ` among ${plural(otherRuns, "run")}, as filtered before`;
  const title =
    "The share of the variance in the runs' ranks that this hyperparameter explains by itself";
  return element(
    "span",
    { title },
    element("meter", { value: share }),
    `importance ${Math.round(100 * share)}%${scope}`,
  );
}

/**
 * The runs that pass the filters and have the score, each with its `row` and its `value`.
 * @param {Store} store
 * @param {Content} content
 * @param {Score} score
 * @param {Hparam} hparam
 * @returns {Scored[]}
 */
function scoredRuns(store, content, score, hparam) {
  const matching = new Set(store.matchingRuns);
  return content.runs
    .map((run, row) => ({ run, row, value: hparamOf(hparam, store.placeOf(run)) }))
    .filter(({ run, row }) => matching.has(run) && !Number.isNaN(score.last_step[row]));
}

/**
 * The x `axis` for the values that the scored runs have, and the `place` on it of such a run.
 * @param {Hparam} hparam
 * @param {Scored[]} scored
 * @returns {{ place: (each: Scored) => number, axis: Partial<Chart> }}
 */
function layoutOf(hparam, scored) {
  // Shuffled, since the order of the names would draw slopes that mean nothing.
  /** @param {Scored} each */
  const turn = ({ row }) => Math.abs(1e4 * Math.sin(row ** 2 + 1)) % 1;
  const shuffled = scored.toSorted((a, b) => turn(a) - turn(b));
  const byValue = Map.groupBy(shuffled, ({ value }) => value);
  const values = hparam.values.filter((value) => !scored.length || byValue.has(value));
  const numbers = values.map(({ number }) => number ?? NaN);
  if (values.length > MOST_LEVELS && numbers.every(Number.isFinite)) {
    const [low, high] = extent([numbers]) ?? [];
    return {
      place: ({ value }) => value.number ?? NaN,
      axis: { logx: low > 0 && high / low >= LOG_RATIO, xPadding: 0.05 },
    };
  }
  const abridge = abridger(values.map(({ label }) => label ?? "none"));
  /** @type {(label: string, number: number | null) => string} */
  const shorten = (label, number) => {
    if (number !== null && label.length > LONGEST_LABEL) return formatValue(number);
    return abridge(label, (text) => text.length <= LONGEST_LABEL);
  };
  return {
    // Spread sideways, or runs with like scores would hide each other.
    place: (each) => {
      const alike = byValue.get(each.value) ?? [];
      const gap = Math.min(DOT_GAP, MOST_SPREAD / alike.length);
      return values.indexOf(each.value) + gap * (alike.indexOf(each) - (alike.length - 1) / 2);
    },
    axis: {
      xLabels: values.map(({ label, number }) => shorten(label ?? "none", number)),
      xRange: [-0.5, values.length - 0.5],
    },
  };
}

/**
 * A line of one point for each run that has the score. The selected come last, to lie on top.
 * @param {Store} store
 * @param {Score} score
 * @param {Statistic} statistic
 * @param {Scored[]} scored
 * @param {(each: Scored) => number} place
 * @returns {Dot[]}
 */
function dotsOf(store, score, statistic, scored, place) {
  const dots = scored.map((each) => {
    const { run, row, value } = each;
    const [x, y] = [[place(each)], [score[statistic][row]]];
    const colour = store.selected.has(run) ? store.colourOf(run) : UNSELECTED;
    const crosses = Number.isFinite(score.last[row]) ? null : [x, y];
    return { run, x, y, colour, crosses, label: store.labelOf(run), xLabel: value.label ?? "none" };
  });
  return dots.sort((a, b) => Number(store.selected.has(a.run)) - Number(store.selected.has(b.run)));
}
