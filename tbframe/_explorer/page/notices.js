// What the user should know before trusting a panel: failures, warnings and what is left out.

import { button, changeDetector, element } from "./dom.js";
import { plural } from "./format.js";

/** @import { Store } from "./store.js" */

/**
 * @param {Store} store
 * @returns {Component}
 */
export function notices(store) {
  const [fromPython, fromPage] = [element("div"), element("div")];
  const [pythonChanged, pageChanged] = [changeDetector(), changeDetector()];
  return {
    node: element("div.notices", {}, fromPython, fromPage),
    update() {
      if (pythonChanged(store.notices, store.lost))
        fromPython.replaceChildren(...sentNotices(store));
      const { matchingRuns, shownRuns, selected } = store;
      const unticked = selected.size && !shownRuns.length ? matchingRuns.length : 0;
      if (pageChanged(unticked)) fromPage.replaceChildren(unticked ? offerToSelect(store) : "");
    },
  };
}

/** @param {Store} store */
function sentNotices(store) {
  const { failures, warnings, status } = store.notices;
  /** @param {string} text */
  const folded = (text) =>
    element("details.warning", {}, element("summary", {}, text), element("div", {}, text));
  return [
    ...[store.lost, ...failures]
      .filter(Boolean)
      .map((text) => element("div.failure", { role: "alert" }, text)),
    ...warnings.map(folded),
    status ? element("div.status", {}, status) : "",
  ];
}

/** @param {Store} store */
function offerToSelect(store) {
  const text = `The filter matches ${plural(store.matchingRuns.length, "run")}, none of them selected.`;
  const select = button("Select them", "", () => store.tick("runs", store.matchingRuns, true));
  return element("div.offer", {}, element("span", {}, text), select);
}
