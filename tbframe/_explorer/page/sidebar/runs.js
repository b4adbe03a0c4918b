// The run list, which is also the legend of every chart.

import { asChoices, bar, dropdown, searchBox, setting, shownIf } from "../controls.js";
import { button, element, swatch } from "../dom.js";
import { formatCount } from "../format.js";
import { hparamOf } from "./filters.js";
import { CheckList, selectionButtons } from "./list.js";

/** @import { Store } from "../store.js" */
/** @import { Row } from "./list.js" */

const MARKS = { damaged: "⚠", growing: "●" };
/** @type {[boolean | string, string][]} */
const JOINS = [
  [false, "no"],
  [true, "all parts"],
  ["subfolders", "subfolders"],
  ["resumes", "resumes"],
];
const RESTARTS = asChoices(["drop", "keep", "split"]);
const MOST_HPARAMS_IN_TITLE = 12;
/** In a longer list the selected runs come first, or the legend would be out of view. */
const MOST_IN_PLACE = 24;
const MOST_LINES_OF_A_NAME = 3;
/** In pixels: the width of a letter, the height of a line, and what a row needs beside its name. */
const [LETTER, LINE, FURNITURE] = [6.8, 15, 72];

/**
 * @param {Page} page
 * @returns {Component}
 */
export function runList({ store, signal }) {
  const list = new CheckList((run) => rowOf(store, run));
  list.node.onpointermove = ({ target }) =>
    store.highlight([list.keyAt(target)].filter((run) => run !== undefined));
  list.node.onpointerleave = () => {
    store.highlight([]);
    store.changed();
  };
  store.addEventListener("highlight", () => list.mark(store.highlighted), { signal });

  const count = button("", "List only the selected runs, or all again", () => {
    store.selectedOnly = !store.selectedOnly;
    store.changed();
  });
  const problem = element("div.problem", { role: "alert" });
  const canFilter = () =>
    store.settings.where || store.catalog.hparams.some((hparam) => hparam.codes);
  const boxes = [
    searchBox("Search runs: text, glob or regex", setting(store, "run_search")),
    shownIf(canFilter, searchBox("Filter by hparam: lr<0.01, seed=0|1", setting(store, "where"))),
  ];
  const reading = shownIf(() => store.catalog.has_files, readingOptions(store));
  const node = element(
    "section.runs",
    {},
    element("div.heading", {}, element("b", {}, "Runs"), count),
    ...boxes.map((box) => box.node),
    problem,
    list.node,
    selectionButtons(store, "runs", () => store.matchingRuns),
    reading.node,
  );

  let onTop = new Set();
  function update() {
    const { catalog, selected, shownRuns } = store;
    [...boxes, reading].forEach((component) => component.update());
    const hidden = selected.size - shownRuns.length;
    count.textContent = `${formatCount(selected.size)} of ${formatCount(catalog.runs.length)} selected`;
    if (hidden) count.append(`, ${formatCount(hidden)} hidden`);
    count.ariaPressed = String(store.selectedOnly);
    const isEmpty = catalog.runs.length && !store.matchingRuns.length;
    problem.textContent = store.filterProblem || (isEmpty ? "No run matches." : "");
    const height = rowHeight(catalog.labels, list.node.offsetWidth);
    // A short list leaves its room to the tags.
    list.node.style.flexBasis = `${(catalog.runs.length + 0.5) * height}px`;
    // Rows stay where they are while the user is ticking them.
    if (!list.node.matches(":hover, :has(:focus-visible)")) {
      onTop = catalog.runs.length > MOST_IN_PLACE ? selected : new Set();
    }
    const ordered = store.listedRuns.toSorted(
      (a, b) => Number(onTop.has(b)) - Number(onTop.has(a)),
    );
    list.show(ordered, height);
  }
  return { node, update };
}

/** @param {Store} store */
function readingOptions(store) {
  /** @returns {typeof JOINS} */
  const joins = () =>
    store.confirmed.join === "named" ? [...JOINS, ["named", "as given"]] : JOINS;
  return bar(
    dropdown("Join", joins, setting(store, "join")),
    dropdown("Restarts", () => RESTARTS, setting(store, "restarts")),
  );
}

/**
 * Room for the longest name: its differences may lie anywhere in it.
 * @param {string[]} labels
 * @param {number} width
 */
function rowHeight(labels, width) {
  const longest = labels.reduce((most, label) => Math.max(most, label.length), 1);
  const lines = Math.ceil((longest * LETTER) / Math.max(width - FURNITURE, LETTER));
  return 6 + LINE * Math.min(lines, MOST_LINES_OF_A_NAME);
}

/**
 * @param {Store} store
 * @param {string} run
 * @returns {Row}
 */
function rowOf(store, run) {
  const place = store.placeOf(run);
  const ticked = store.selected.has(run);
  const step = store.progress.last_steps[place];
  const states = /** @type {const} */ (["damaged", "growing"]).filter((state) =>
    store.progress[state].includes(place),
  );
  const hparams = store.catalog.hparams
    .filter((hparam) => hparam.codes && hparamOf(hparam, place).label !== null)
    .map((hparam) => `${hparam.name} = ${hparamOf(hparam, place).label}`);
  const facts = [Number.isNaN(step) ? "no steps" : `step ${formatCount(step)}`, ...states];
  return {
    ticked,
    title: [run, facts.join(", "), ...hparams.slice(0, MOST_HPARAMS_IN_TITLE)].join("\n"),
    content: [
      swatch(ticked ? store.colourOf(run) : null),
      element("span.name", {}, store.labelOf(run)),
      ...states.map((state) => element(`span.${state}`, { title: state }, MARKS[state])),
    ],
    ontick: (isTicked) => store.tick("runs", [run], isTicked),
  };
}
