// A row for each run in the list, and a column for each selected tag and each hyperparameter that
// differs. A click on a row selects the run, or deselects it.

import { abridger } from "../abridge.js";
import { changeDetector, element, keepingEnd, swatch, wrapping } from "../dom.js";
import { formatCount, formatValue } from "../format.js";
import { addPanel } from "../panels.js";
import { hparamOf } from "../sidebar/filters.js";
import { markOf, statusOf } from "../sidebar/status.js";

/** @import { Store } from "../store.js" */

/**
 * @typedef {"last" | "min" | "max"} Statistic
 * @typedef {{ tag: string } & Record<Statistic | `${Statistic}_step`, Numbers>} Summary
 * @typedef {{ runs: string[], columns: Summary[], remarks: string[] }} Content
 */

/**
 * @typedef {object} Column
 * @property {string} key
 * @property {string} title
 * @property {HTMLElement} [menu]
 * @property {(run: string) => number | string | null} rank
 * @property {(run: string) => (Node | string | null)[]} cell
 */

const MOST_ROWS = 200;
const MOST_HPARAMS = 24;
const LONGEST_VALUE = 26;
/** @type {[Statistic, string][]} */
export const STATISTICS = [
  ["last", "last"],
  ["min", "least"],
  ["max", "greatest"],
];

addPanel("table", "Table", tablePanel);

/** @param {Page} page */
function tablePanel({ store, signal }) {
  const [scroller, note] = [element("div.scroller.table"), element("div.note")];
  let order = { key: "run", falling: false };
  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();
  const changed = changeDetector();
  const mark = () =>
    rows.forEach((row, run) =>
      row.classList.toggle("tbframe-highlighted", store.highlighted.has(run)),
    );
  store.addEventListener("highlight", mark, { signal });

  /** @param {Column} column */
  function heading({ key, title, menu }) {
    const sort = element("button", { type: "button", value: key }, keepingEnd(title));
    sort.onclick = () => {
      order = { key, falling: order.key === key && !order.falling };
      store.changed();
    };
    const ariaSort = order.key !== key ? null : order.falling ? "descending" : "ascending";
    return element("th", { ariaSort }, sort, menu ?? null);
  }

  function update() {
    /** @type {Content} */
    const content = store.contents.table ?? { runs: [], columns: [], remarks: [] };
    const lists = JSON.stringify([
      store.listedRuns,
      store.shownRuns,
      store.shownTags,
      store.settings.focus.table,
    ]);
    const isChoosing = scroller.querySelector("select:focus:not([data-chosen])");
    if (isChoosing || !changed(content, store.progress, store.selection, lists, order)) return;
    const hparams = store.catalog.hparams.filter((hparam) => hparam.codes);
    const columns = [
      runColumn(store),
      ...content.columns
        .filter(({ tag }) => store.shownTags.includes(tag))
        .map((each) => tagColumn(store, content, each)),
      stepColumn(store),
      statusColumn(store),
      ...hparams.slice(0, MOST_HPARAMS).map((hparam) => hparamColumn(store, hparam)),
    ];
    const runs = sorted(
      store.listedRuns,
      columns.find(({ key }) => key === order.key) ?? columns[0],
      order.falling,
    );
    rows = new Map(runs.slice(0, MOST_ROWS).map((run) => [run, rowOf(store, run, columns)]));

    const focused = scroller.querySelector("button:focus")?.getAttribute("value");
    const head = element("thead", {}, element("tr", {}, ...columns.map(heading)));
    scroller.replaceChildren(element("table", {}, head, element("tbody", {}, ...rows.values())));
    [...head.querySelectorAll("button")].find((each) => each.value === focused)?.focus();
    mark();
    const remarks = [...content.remarks];
    if (runs.length > MOST_ROWS)
      remarks.push(`The first ${MOST_ROWS} of ${formatCount(runs.length)} runs are listed.`);
    if (hparams.length > MOST_HPARAMS)
      remarks.push(`The first ${MOST_HPARAMS} of ${hparams.length} hyperparameters are listed.`);
    note.textContent =
      remarks.join(" ") || "Click a row to select or deselect its run. Values are never smoothed.";
  }
  scroller.addEventListener("focusout", () => store.changed());
  return { node: element("div.panel", {}, scroller, note), update };
}

/**
 * @param {Store} store
 * @param {string} run
 * @param {Column[]} columns
 */
function rowOf(store, run, columns) {
  const isSelected = store.selected.has(run);
  const properties = {
    ariaSelected: String(isSelected),
    onclick: () => store.tick("runs", [run], !isSelected),
    onpointerenter: () => store.highlight([run]),
    onpointerleave: () => store.highlight([]),
  };
  return element(
    "tr",
    properties,
    ...columns.map((column) => element("td", {}, ...column.cell(run))),
  );
}

/**
 * Runs with no rank come last, whichever the direction.
 * @param {string[]} runs
 * @param {Column} column
 * @param {boolean} falling
 */
function sorted(runs, column, falling) {
  /** @type {(a: unknown, b: unknown) => number} */
  const compare = (a, b) =>
    typeof a === "number" && typeof b === "number"
      ? a - b
      : String(a).localeCompare(String(b), "en", { numeric: true });
  const ranks = new Map(runs.map((run) => [run, column.rank(run)]));
  /** @param {string} run */
  const isRanked = (run) => ranks.get(run) !== null && !Number.isNaN(ranks.get(run));
  const ranked = runs
    .filter(isRanked)
    .sort((a, b) => (falling ? -1 : 1) * compare(ranks.get(a), ranks.get(b)));
  return [...ranked, ...runs.filter((run) => !isRanked(run))];
}

/**
 * @param {Store} store
 * @returns {Column}
 */
function runColumn(store) {
  /** @param {string} run */
  const colour = (run) => (store.selected.has(run) ? store.colourOf(run) : null);
  return {
    key: "run",
    title: "run",
    rank: (run) => store.placeOf(run),
    cell: (run) => [
      element("div", { title: run }, swatch(colour(run)), wrapping(store.labelOf(run))),
    ],
  };
}

/**
 * @param {Store} store
 * @param {Content} content
 * @param {Summary} summary
 * @returns {Column}
 */
function tagColumn(store, content, summary) {
  const { tag } = summary;
  /** @type {{ statistics?: [tag: string, statistic: Statistic][] }} */
  const { statistics = [] } = store.settings.focus.table ?? {};
  const statistic = new Map(statistics).get(tag) ?? "last";
  const places = new Map(content.runs.map((run, at) => [run, at]));
  const options = STATISTICS.map(
    ([name, text]) => new Option(text, name, false, name === statistic),
  );
  const menu = element("select", { ariaLabel: `Value of ${tag}` }, ...options);
  menu.onchange = () => {
    const others = statistics.filter(([each]) => each !== tag);
    menu.dataset.chosen = "";
    store.choose("table", { statistics: [...others, [tag, menu.value]] });
  };
  /** @param {string} run */
  const cell = (run) => {
    const at = places.get(run) ?? -1;
    if (!Number.isFinite(summary.last_step[at])) return [];
    const step = summary[`${statistic}_step`][at];
    const mark = element(
      "span.mark.diverged",
      { title: "Diverged: its last value is NaN or infinite" },
      "✕",
    );
    return [
      Number.isFinite(summary.last[at]) ? null : mark,
      element("span.value", {}, formatValue(summary[statistic][at])),
      element("span.step", {}, Number.isNaN(step) ? "" : `at ${formatCount(step)}`),
    ];
  };
  return {
    key: `tag ${tag}`,
    title: tag,
    menu,
    rank: (run) => summary[statistic][places.get(run) ?? -1] ?? null,
    cell,
  };
}

/**
 * @param {Store} store
 * @returns {Column}
 */
function stepColumn(store) {
  /** @param {string} run */
  const rank = (run) => store.progress.last_steps[store.placeOf(run)];
  return {
    key: "step",
    title: "last step",
    rank,
    cell: (run) => [Number.isNaN(rank(run)) ? "" : formatCount(rank(run))],
  };
}

/**
 * @param {Store} store
 * @returns {Column}
 */
function statusColumn(store) {
  return {
    key: "status",
    title: store.progress.status.name,
    rank: (run) => statusOf(store, run),
    cell: (run) => [...markOf(statusOf(store, run)), statusOf(store, run)],
  };
}

/**
 * @param {Store} store
 * @param {Hparam} hparam
 * @returns {Column}
 */
function hparamColumn(store, hparam) {
  /** @param {string} run */
  const value = (run) => hparamOf(hparam, store.placeOf(run));
  const abridge = abridger(hparam.values.map(({ label }) => label ?? ""));
  return {
    key: `hparam ${hparam.name}`,
    title: hparam.name,
    rank: (run) => value(run).number ?? value(run).label,
    cell(run) {
      const title = value(run).label ?? "";
      return [
        element(
          "span",
          { title },
          abridge(title, (text) => text.length <= LONGEST_VALUE),
        ),
      ];
    },
  };
}
