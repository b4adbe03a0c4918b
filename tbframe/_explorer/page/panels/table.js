// A row for each run in the list, and a column for each selected tag and each hyperparameter that
// differs. A click on a row selects the run, or deselects it.

import { changeDetector, element, keepingEnd, swatch, wrapping } from "../dom.js";
import { formatCount, formatValue } from "../format.js";
import { valueOf } from "../sidebar/filters.js";

const MOST_ROWS = 200;
const MOST_HPARAMS = 24;
export const STATISTICS = [
  ["last", "last"],
  ["min", "least"],
  ["max", "greatest"],
];

export function tablePanel({ store, signal }) {
  const [scroller, note] = [element("div.scroller.table"), element("div.note")];
  /** By tag, the statistic that its column shows. */
  const statistics = new Map();
  let order = { key: "run", falling: false };
  let rows = new Map();
  const changed = changeDetector();
  const mark = () =>
    rows.forEach((row, run) =>
      row.classList.toggle("tbframe-highlighted", store.highlighted.has(run)),
    );
  store.addEventListener("highlight", mark, { signal });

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
    const content = store.contents.table ?? { columns: [], remarks: [] };
    const lists = JSON.stringify([
      store.listedRuns,
      store.shownRuns,
      store.shownTags,
      [...statistics],
    ]);
    const isChoosing = scroller.querySelector("select:focus:not([data-chosen])");
    if (isChoosing || !changed(content, store.progress, store.selection, lists, order)) return;
    const hparams = store.catalog.hparams.filter((hparam) => hparam.codes);
    const columns = [
      runColumn(store),
      ...content.columns
        .filter(({ tag }) => store.shownTags.includes(tag))
        .map((each) => tagColumn(store, content, each, statistics)),
      stepColumn(store),
      ...hparams.slice(0, MOST_HPARAMS).map((hparam) => hparamColumn(store, hparam)),
    ];
    const runs = sorted(
      store.listedRuns,
      columns.find(({ key }) => key === order.key) ?? columns[0],
      order.falling,
    );
    rows = new Map(runs.slice(0, MOST_ROWS).map((run) => [run, rowOf(store, run, columns)]));

    const focused = scroller.querySelector("button:focus")?.value;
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

function rowOf(store, run, columns) {
  const isSelected = store.selected.has(run);
  const properties = {
    ariaSelected: isSelected,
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

/** Runs with no rank come last, whichever the direction. */
function sorted(runs, column, falling) {
  const compare = (a, b) =>
    typeof a === "number" && typeof b === "number"
      ? a - b
      : String(a).localeCompare(b, "en", { numeric: true });
  const ranks = new Map(runs.map((run) => [run, column.rank(run)]));
  const isRanked = (run) => ranks.get(run) !== null && !Number.isNaN(ranks.get(run));
  const ranked = runs
    .filter(isRanked)
    .sort((a, b) => (falling ? -1 : 1) * compare(ranks.get(a), ranks.get(b)));
  return [...ranked, ...runs.filter((run) => !isRanked(run))];
}

// A column has a `key` and a `title`, and gives the `rank` and the `cell` of a run.

function runColumn(store) {
  const colour = (run) => (store.selected.has(run) ? store.colourOf(run) : null);
  return {
    key: "run",
    title: "run",
    rank: (run) => store.places.get(run),
    cell: (run) => [
      element("div", { title: run }, swatch(colour(run)), wrapping(store.labelOf(run))),
    ],
  };
}

function tagColumn(store, content, summary, statistics) {
  const { tag } = summary;
  const statistic = statistics.get(tag) ?? "last";
  const places = new Map(content.runs.map((run, at) => [run, at]));
  const options = STATISTICS.map(
    ([name, text]) => new Option(text, name, false, name === statistic),
  );
  const menu = element("select", { ariaLabel: `Value of ${tag}` }, ...options);
  menu.onchange = () => {
    statistics.set(tag, menu.value);
    menu.dataset.chosen = "";
    store.changed();
  };
  const cell = (run) => {
    const at = places.get(run);
    if (!Number.isFinite(summary.last_step[at])) return [];
    const step = summary[`${statistic}_step`][at];
    const mark = element(
      "span.diverged",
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
    rank: (run) => summary[statistic][places.get(run)] ?? null,
    cell,
  };
}

function stepColumn(store) {
  const rank = (run) => store.progress.last_steps[store.places.get(run)];
  return {
    key: "step",
    title: "last step",
    rank,
    cell: (run) => [Number.isNaN(rank(run)) ? "" : formatCount(rank(run))],
  };
}

function hparamColumn(store, hparam) {
  const value = (run) => valueOf(hparam, store.places.get(run));
  return {
    key: `hparam ${hparam.name}`,
    title: hparam.name,
    rank: (run) => value(run).number ?? value(run).label,
    cell: (run) => [keepingEnd(value(run).label ?? "")],
  };
}
