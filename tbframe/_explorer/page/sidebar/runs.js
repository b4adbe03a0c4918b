// The run list, which is also the legend of every chart.

import { abridger } from "../abridge.js";
import { blank } from "../chart/paint.js";
import { asChoices, bar, dropdown, searchBox, setting, shownIf } from "../controls.js";
import { button, changeDetector, element, swatch } from "../dom.js";
import { formatCount } from "../format.js";
import { hparamOf } from "./filters.js";
import { CheckList, selectionButtons } from "./list.js";
import { markOf, statusCounts, statusOf } from "./status.js";

/** @import { Store } from "../store.js" */
/** @import { Row } from "./list.js" */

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
/** In pixels: the height of a line, what a row needs beside its name, and what a break wastes. */
const [LINE, FURNITURE, BREAK] = [15, 72, 10];

/**
 * @param {Page} page
 * @returns {Component}
 */
export function runList({ store, signal }) {
  const names = new Names();
  const list = new CheckList((run) => rowOf(store, run, names.fitted(store.labelOf(run))));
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
    store.settings.where ||
    [...store.catalog.hparams, store.progress.status].some(({ codes }) => codes);
  const boxes = [
    searchBox("Search runs: text, glob or regex", setting(store, "run_search")),
    shownIf(canFilter, searchBox("Filter by hparam: lr<0.01, seed=0|1", setting(store, "where"))),
    statusCounts(store),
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
    const height = names.layOut(catalog.labels, list.node);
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
  const joins = () => (store.confirmed.has_named_join ? [...JOINS, ["named", "as given"]] : JOINS);
  return bar(
    dropdown("Join", joins, setting(store, "join")),
    dropdown("Restarts", () => RESTARTS, setting(store, "restarts")),
  );
}

/** Fits the runs' labels to the list. Every row has room for the longest, up to a limit. */
class Names {
  #ruler = blank(element("canvas"), 1, 1);
  #changed = changeDetector();
  #abridge = abridger([]);
  /** In pixels: the longest label, and the room for one. */
  #longest = 0;
  #room = 0;

  /**
   * Returns the height of a row.
   * @param {string[]} labels
   * @param {HTMLElement} list
   */
  layOut(labels, list) {
    const { fontSize, fontFamily } = getComputedStyle(list);
    if (this.#changed(labels, fontSize, fontFamily)) {
      this.#ruler.font = `${fontSize} ${fontFamily}`;
      this.#longest = labels.reduce((most, label) => Math.max(most, this.#width(label)), 1);
      this.#abridge = abridger(labels);
    }
    const line = Math.max(list.offsetWidth - FURNITURE - BREAK, BREAK);
    const count = Math.min(Math.ceil(this.#longest / line), MOST_LINES_OF_A_NAME);
    this.#room = count * line;
    return 6 + LINE * count;
  }

  /** @param {string} label */
  fitted(label) {
    return this.#abridge(label, (text) => this.#width(text) <= this.#room);
  }

  /** @param {string} text */
  #width(text) {
    return this.#ruler.measureText(text).width;
  }
}

/**
 * @param {Store} store
 * @param {string} run
 * @param {string} label
 * @returns {Row}
 */
function rowOf(store, run, label) {
  const place = store.placeOf(run);
  const ticked = store.selected.has(run);
  const step = store.progress.last_steps[place];
  const states = [statusOf(store, run)];
  if (store.progress.damaged.includes(place)) states.push("damaged");
  const hparams = store.catalog.hparams
    .filter((hparam) => hparam.codes && hparamOf(hparam, place).label !== null)
    .map((hparam) => `${hparam.name} = ${hparamOf(hparam, place).label}`);
  const facts = [Number.isNaN(step) ? "no steps" : `step ${formatCount(step)}`, ...states];
  return {
    ticked,
    title: [run, facts.join(", "), ...hparams.slice(0, MOST_HPARAMS_IN_TITLE)].join("\n"),
    content: [
      swatch(ticked ? store.colourOf(run) : null),
      element("span.name", {}, label),
      ...states.flatMap(markOf),
    ],
    ontick: (isTicked) => store.tick("runs", [run], isTicked),
  };
}
