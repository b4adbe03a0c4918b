// The controls above the charts. A report leaves out those that need Python.

import { asChoices, bar, checkbox, dropdown, setting, shownIf, slider } from "../controls.js";
import { button } from "../dom.js";

/** @import { Store } from "../store.js" */

/** @type {Partial<Settings>} */
export const NO_ZOOM = { x_range: null, y_ranges: [] };

const MOST_SMOOTHING = 0.999;
const MOST_TAGS_AS_X = 1000;
/** @type {[string, string][]} */
const TIME_AXES = [
  ["step", "step"],
  ["elapsed", "elapsed"],
  ["active", "active"],
  ["wall_time", "wall time"],
];
/** @type {[string, string][]} */
const ESTIMATORS = [
  ["mean", "mean"],
  ["median", "median"],
  ["iqm", "IQM"],
];
/** @type {[boolean | string, string][]} */
const BANDS = [
  [false, "none: each run"],
  [true, "95% interval"],
  ["ci", "95% interval of the mean"],
  ["std", "± std"],
  ["sem", "± standard error"],
  ["minmax", "min to max"],
  ["iqr", "quartiles"],
  ["bootstrap", "bootstrap"],
];

/** @param {Page} page */
export function chartsToolbar({ store, tooltip }) {
  const hasKernel = () => store.kernel !== null;
  const hasHue = () => store.settings.hue.length > 0;
  const smoothing = () => ({
    max: MOST_SMOOTHING,
    step: 0.001,
    readout: store.settings.smoothing.toFixed(3),
  });
  /** @returns {[string, string][]} */
  const axes = () => {
    const tags = new Set([...store.catalog.tags.slice(0, MOST_TAGS_AS_X), store.settings.x]);
    TIME_AXES.forEach(([name]) => tags.delete(name));
    return [...TIME_AXES, ...asChoices([...tags])];
  };
  const hues = () => huesOf(store.catalog, store.settings.hue);
  // As text, since a dropdown tells its values apart by identity.
  /** @type {Binding<string>} */
  const hue = {
    ...setting(store, "hue"),
    get: () => JSON.stringify(store.settings.hue),
    set: (names) => store.set({ hue: JSON.parse(names) }),
  };
  const bands = () =>
    BANDS.filter(([band]) => hasKernel() || !band || band === store.confirmed.band);
  /** @type {Binding<boolean>} */
  const robust = {
    get: () => store.settings.ylim === "robust",
    set: (isOn) => store.set({ ylim: isOn ? "robust" : null, y_ranges: [] }),
  };
  /** @type {Binding<boolean>} */
  const listsAll = { get: () => tooltip.listsAll, set: (isOn) => (tooltip.listsAll = isOn) };
  const reset = button("Reset zoom", "Drag over a chart to zoom. A double click resets too.", () =>
    store.set(NO_ZOOM),
  );
  const showZoom = () =>
    (reset.disabled = !store.settings.x_range && !store.settings.y_ranges.length);

  return bar(
    slider("Smoothing", smoothing, setting(store, "smoothing")),
    shownIf(hasKernel, dropdown("X", axes, setting(store, "x", NO_ZOOM))),
    checkbox("Log x", "", setting(store, "logx")),
    checkbox("Log y", "", setting(store, "logy", { y_ranges: [] })),
    checkbox("Ignore outliers", "Fit the y axis to the bulk of the values", robust),
    { node: reset, update: showZoom },
    shownIf(() => hasKernel() && hues().length > 1, dropdown("Colour", hues, hue)),
    shownIf(() => hasHue() && bands().length > 1, dropdown("Band", bands, setting(store, "band"))),
    shownIf(
      () => hasKernel() && hasHue() && store.settings.band,
      dropdown("Around", () => ESTIMATORS, setting(store, "estimator")),
    ),
    pairing(store),
    checkbox("Hover lists all", "List every run at the step under the pointer", listsAll),
  );
}

/**
 * The choices of colour: one hyperparameter, all but the seeds, or the present ones and one more.
 * @param {Catalog} catalog
 * @param {string[]} present
 * @returns {[string, string][]}
 */
function huesOf({ hparams }, present) {
  const differing = hparams.filter(({ codes }) => codes).map(({ name }) => name);
  const others = differing.filter((name) => !present.includes(name));
  const lists = [
    ...differing.map((name) => [name]),
    present,
    ...others.map((name) => [...present, name]),
  ];
  const choices = new Map(lists.map((names) => [JSON.stringify(names), names.join(" and ")]));
  choices.delete("[]");
  const unseeded = hparams.filter((each) => each.codes && !each.is_seed).map(({ name }) => name);
  if (unseeded.length > 1 && unseeded.length < differing.length)
    choices.set(JSON.stringify(unseeded), "all but seed");
  return [["[]", "by run"], ...choices];
}

/**
 * The box that puts every pair of tags in `overlay`, ticked or not, and those that are logged later.
 * @param {Store} store
 * @returns {Component}
 */
function pairing(store) {
  let { pairs } = store.catalog;
  /** @param {string[][]} lists */
  const areOverlaid = (lists) => {
    const charts = new Map(
      store.settings.overlay.flatMap((tags) => tags.map((tag) => [tag, tags])),
    );
    return (
      lists.length > 0 &&
      lists.every((tags) => tags.every((tag) => charts.get(tag)?.includes(tags[0])))
    );
  };
  /** @param {boolean} isOn */
  const set = (isOn) => {
    const paired = new Set(pairs.flat());
    const others = store.settings.overlay
      .map((tags) => tags.filter((tag) => !paired.has(tag)))
      .filter((tags) => tags.length > 1);
    store.set({ overlay: isOn ? [...others, ...pairs] : others });
  };
  const title = "Put tags such as train/loss and val/loss on one chart";
  const box = shownIf(
    () => pairs.length,
    checkbox("Train with val", title, { get: () => areOverlaid(pairs), set }),
  );
  return {
    node: box.node,
    update() {
      const wasOn = areOverlaid(pairs);
      pairs = store.catalog.pairs;
      if (wasOn && pairs.length && !areOverlaid(pairs)) set(true);
      box.update();
    },
  };
}
