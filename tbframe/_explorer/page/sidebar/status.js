// How each run stands: its mark in a list, and the counts that filter by it.

import { button, changeDetector, element } from "../dom.js";
import { formatCount } from "../format.js";
import { hparamOf } from "./filters.js";

/** @import { Store } from "../store.js" */

/** @type {Record<string, string | undefined>} A run that finished needs none. */
const SIGNS = { running: "●", unfinished: "◐", diverged: "✕", damaged: "⚠" };

/**
 * @param {Store} store
 * @param {string} run
 */
export function statusOf(store, run) {
  return hparamOf(store.progress.status, store.placeOf(run)).label ?? "";
}

/**
 * @param {string} state A status, or "damaged".
 * @returns {HTMLElement[]}
 */
export function markOf(state) {
  const sign = SIGNS[state];
  return sign ? [element(`span.mark.${state}`, { title: state }, sign)] : [];
}

/**
 * A button for each status, unless all runs finished. It writes its condition into the filter.
 * @param {Store} store
 * @returns {Component}
 */
export function statusCounts(store) {
  const node = element("div.statuses");
  const changed = changeDetector();
  /** @type {Map<string, HTMLElement>} By their conditions. */
  let buttons = new Map();
  const typed = () => store.settings.where.split(/, */);

  /** @param {string} condition */
  function toggle(condition) {
    const others = store.settings.where
      .split(/(?<=,)/)
      .filter((each) => !buttons.has(each.replace(",", "").trim()))
      .join("")
      .replace(/^\s+|[\s,]+$/g, "");
    const added = typed().includes(condition) ? "" : condition;
    store.set({ where: [others, added].filter(Boolean).join(", ") });
  }

  function update() {
    const byStatus = [...Map.groupBy(store.catalog.runs, (run) => statusOf(store, run))].filter(
      ([status]) => status,
    );
    if (changed(...byStatus.flatMap(([status, runs]) => [status, runs.length]))) {
      buttons = new Map();
      for (const [status, runs] of byStatus.sort(([a], [b]) => a.localeCompare(b))) {
        const condition = `${store.progress.status.name}=${status}`;
        const text = `${formatCount(runs.length)} ${status}`;
        const count = button(text, "List only these, or all again", () => toggle(condition));
        count.prepend(...markOf(status));
        buttons.set(condition, count);
      }
      node.replaceChildren(...buttons.values());
      node.hidden = byStatus.every(([status]) => status === "finished");
    }
    for (const [condition, count] of buttons)
      count.ariaPressed = String(typed().includes(condition));
  }
  return { node, update };
}
