// The page's state: the parts that Python sent, overlaid with the changes that it has not yet
// answered. A kernel that is training answers none, and a report has no kernel, so the page always
// acts on a change at once with what it holds.

import { filterRuns, searched } from "./sidebar/filters.js";

/** The parts that session.py sends. */
export const PARTS = ["catalog", "progress", "selection", "settings", "content", "notices"];

/** Settings that the page carries out in full by itself. */
const PAGE_ONLY = ["logy", "ylim", "y_ranges", "overlay", "tag_search"];
const PATIENCE_MS = 500;

export class Store extends EventTarget {
  /** @type {Catalog} */
  catalog;
  /** @type {Progress} */
  progress;
  /** @type {Selected} */
  selection;
  /** @type {Notices} */
  notices;
  /** @type {Settings} As Python has them. */
  confirmed;
  /** @type {Record<string, any>} The latest of each panel. Python sends only the open one's. */
  contents = {};
  /** @type {Kernel | null} Null in a report. */
  kernel = null;
  /** Why Python cannot be reached, while it cannot. */
  lost = "";

  /** @type {Settings} As the user has them. */
  settings;
  /** @type {Map<string, number>} Each run's place in the catalog. */
  #places;
  /** @type {Set<string>} */
  selected;
  /** @type {string[]} The runs that pass the filters. */
  matchingRuns;
  /** @type {string[]} Those of them that are selected. */
  shownRuns;
  /** @type {string[]} One or the other, by `selectedOnly`. */
  listedRuns;
  /** @type {string[]} The selected tags that pass the search. */
  shownTags;
  filterProblem = "";

  /** @type {Set<string>} The runs under the pointer. */
  highlighted = new Set();
  /** Whether the run list and the table leave out the runs that are not selected. */
  selectedOnly = false;
  /** @type {Map<string, Look>} By run. Kept when the run is deselected. */
  looks = new Map();
  /** @type {Map<string, { value: unknown, since: number }>} The settings that are unanswered. */
  #pending = new Map();
  /** @type {number | null} */
  #frame = null;

  /**
   * @param {string} name
   * @param {object} part
   */
  receive(name, part) {
    if (name === "content") Object.assign(this.contents, part);
    else Object.assign(this, { [name === "settings" ? "confirmed" : name]: part });
    if (name === "catalog") this.#places = new Map(this.catalog.runs.map((run, at) => [run, at]));
    if (name === "selection") {
      this.selection.runs.forEach((run, at) => this.looks.set(run, this.selection.looks[at]));
    }
    this.changed();
  }

  /** @param {Partial<Settings>} changes */
  set(changes) {
    for (const [name, value] of Object.entries(changes)) {
      this.#pending.set(name, { value, since: this.#pending.get(name)?.since ?? Date.now() });
    }
    this.kernel?.change(changes);
    this.#derive();
    this.changed();
    setTimeout(() => this.waitingFor.length && this.changed(), PATIENCE_MS + 20);
  }

  /**
   * The kernel has answered the latest change of these settings.
   * @param {string[]} names
   */
  settle(names) {
    names.forEach((name) => this.#pending.delete(name));
  }

  /** @param {string} why Empty once Python answers again. */
  lose(why) {
    if (why === this.lost) return;
    this.lost = why;
    if (this.selection) this.changed();
  }

  /** @param {keyof Settings} name */
  isPending(name) {
    return this.kernel !== null && this.#pending.has(name);
  }

  /** The settings that need the kernel, and have waited long enough to say so. */
  get waitingFor() {
    if (!this.kernel) return [];
    return [...this.#pending]
      .filter(([name, { since }]) => !PAGE_ONLY.includes(name) && Date.now() - since > PATIENCE_MS)
      .map(([name]) => name);
  }

  /** Have the page updated, once for all the changes of this frame. */
  changed() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      this.#derive();
      this.dispatchEvent(new Event("change"));
    });
  }

  /** @param {string[]} runs */
  highlight(runs) {
    if (runs.length === this.highlighted.size && runs.every((run) => this.highlighted.has(run)))
      return;
    this.highlighted = new Set(runs);
    this.dispatchEvent(new Event("highlight"));
  }

  /**
   * Add names to the selection of "runs" or "tags", or take them out.
   * @param {"runs" | "tags"} what
   * @param {string[]} names
   * @param {boolean} isTicked
   */
  tick(what, names, isTicked) {
    const selected = new Set(this.settings[what]);
    names.forEach((name) => (isTicked ? selected.add(name) : selected.delete(name)));
    this.set({ [what]: this.catalog[what].filter((name) => selected.has(name)) });
  }

  /**
   * Change what is chosen in a panel. That is a setting, so a link or a report opens on it.
   * @param {string} panel
   * @param {object} changes
   */
  choose(panel, changes) {
    const { focus } = this.settings;
    this.set({ focus: { ...focus, [panel]: { ...focus[panel], ...changes } } });
  }

  /** @param {string} run */
  placeOf(run) {
    return this.#places.get(run) ?? -1;
  }

  /**
   * A run's name, less what all the names share.
   * @param {string} run
   */
  labelOf(run) {
    return this.catalog.labels[this.placeOf(run)] ?? run;
  }

  /** @param {string} run */
  colourOf(run) {
    return this.looks.get(run)?.colour ?? "#888";
  }

  #derive() {
    const { runs, tags } = this.selection;
    this.settings = { ...this.confirmed, runs, tags };
    for (const [name, { value }] of this.#pending) Object.assign(this.settings, { [name]: value });
    this.selected = new Set(this.settings.runs);
    const { matches, problem } = filterRuns(this);
    this.filterProblem = problem;
    this.matchingRuns = matches;
    this.shownRuns = matches.filter((run) => this.selected.has(run));
    this.listedRuns = this.selectedOnly ? this.shownRuns : matches;
    this.shownTags = searched(this.catalog.grammar, this.settings.tags, this.settings.tag_search);
  }
}
