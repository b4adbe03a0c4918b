// The page's state: the parts that Python sent, overlaid with the changes that it has not yet
// answered. A kernel that is training answers none, and a report has no kernel, so the page always
// acts on a change at once with what it holds.

import { filterRuns, searched } from "./sidebar/filters.js";

/** The parts that page/link.py sends. */
export const PARTS = ["catalog", "progress", "selection", "settings", "content", "notices"];

/** Settings that the page carries out in full by itself. */
const PAGE_ONLY = ["logy", "ylim", "y_ranges", "overlay", "tag_search"];
const PATIENCE_MS = 500;

export class Store extends EventTarget {
  /** A Kernel, or null in a report. */
  kernel = null;
  /** The latest content of each panel. Python sends only that of the open one. */
  contents = {};
  /** The runs under the pointer. */
  highlighted = new Set();
  /** Whether the run list and the table leave out the runs that are not selected. */
  selectedOnly = false;
  /** By run: its `colour`, and with a hue its `group`. Kept when the run is deselected. */
  looks = new Map();
  /** By setting: the `value` that the user gave it, and `since` when it has been unanswered. */
  #pending = new Map();
  #frame = null;

  receive(name, part) {
    this[name === "settings" ? "confirmed" : name] = part;
    if (name === "content") Object.assign(this.contents, part);
    if (name === "catalog") this.places = new Map(part.runs.map((run, at) => [run, at]));
    if (name === "selection") {
      part.runs.forEach((run, at) => this.looks.set(run, part.looks[at]));
    }
    this.changed();
  }

  set(changes) {
    for (const [name, value] of Object.entries(changes)) {
      this.#pending.set(name, { value, since: this.#pending.get(name)?.since ?? Date.now() });
    }
    this.kernel?.change(changes);
    this.#derive();
    this.changed();
    setTimeout(() => this.waitingFor.length && this.changed(), PATIENCE_MS + 20);
  }

  /** The kernel has answered the latest change of these settings. */
  settle(names) {
    names.forEach((name) => this.#pending.delete(name));
  }

  isPending(name) {
    return this.kernel !== null && this.#pending.has(name);
  }

  /** The settings that need the kernel, and have waited long enough to say so. */
  get waitingFor() {
    if (!this.kernel) return [];
    const isLate = ([name, { since }]) =>
      !PAGE_ONLY.includes(name) && Date.now() - since > PATIENCE_MS;
    return [...this.#pending].filter(isLate).map(([name]) => name);
  }

  /** Have the page updated, once for all the changes of this frame. */
  changed() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      this.#derive();
      this.dispatchEvent(new Event("change"));
    });
  }

  highlight(runs) {
    if (runs.length === this.highlighted.size && runs.every((run) => this.highlighted.has(run)))
      return;
    this.highlighted = new Set(runs);
    this.dispatchEvent(new Event("highlight"));
  }

  /** Add names to the selection of "runs" or "tags", or take them out. */
  tick(what, names, isTicked) {
    const selected = new Set(this.settings[what]);
    names.forEach((name) => (isTicked ? selected.add(name) : selected.delete(name)));
    this.set({ [what]: this.catalog[what].filter((name) => selected.has(name)) });
  }

  /** A run's name, less what all the names share. */
  labelOf(run) {
    return this.catalog.labels[this.places.get(run)] ?? run;
  }

  colourOf(run) {
    return this.looks.get(run)?.colour ?? "#888";
  }

  #derive() {
    const { runs, tags } = this.selection;
    this.settings = { ...this.confirmed, runs, tags };
    this.#pending.forEach(({ value }, name) => (this.settings[name] = value));
    this.selected = new Set(this.settings.runs);
    const { matches, problem } = filterRuns(this.catalog, this.settings);
    this.filterProblem = problem;
    this.matchingRuns = matches;
    this.shownRuns = matches.filter((run) => this.selected.has(run));
    this.listedRuns = this.selectedOnly ? this.shownRuns : matches;
    this.shownTags = searched(this.settings.tags, this.settings.tag_search);
  }
}
