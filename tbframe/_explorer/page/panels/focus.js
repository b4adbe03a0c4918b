// What the panels that show one tag at a time share: the choice of that tag, and of a step.

import { asChoices, bar, dropdown, shownIf, slider, wide } from "../controls.js";
import { formatCount } from "../format.js";

/** @import { Store } from "../store.js" */

/**
 * A kernel sends the items of one tag and step. A report holds several of each.
 * @template Item
 * @typedef {object} Entry
 * @property {string} tag
 * @property {Item[]} items
 * @property {number[]} [steps]
 * @property {string[]} remarks
 */

/** @template {{ run: string, step?: number }} Item */
export class Focus {
  #store;
  #panel;

  /**
   * @param {Store} store
   * @param {string} panel
   */
  constructor(store, panel, { hasSteps = true } = {}) {
    this.#store = store;
    this.#panel = panel;
    const isWaiting = () => store.waitingFor.includes("focus");
    const tags = () => asChoices(this.content.tags);
    /** @type {Binding<string>} */
    const tag = { get: () => this.tag, set: (tag) => this.#set({ tag }), isWaiting };
    const steps = () => this.entry?.steps ?? [];
    const place = () =>
      Math.max(
        steps().findLastIndex((step) => step <= this.step),
        0,
      );
    const scale = () => ({
      max: steps().length - 1,
      step: 1,
      readout: formatCount(steps()[place()]),
    });
    // At its end the slider means the latest step, whichever that comes to be.
    /** @param {number} to */
    const move = (to) => this.#set({ step: to < steps().length - 1 ? steps()[to] : null });
    this.toolbar = bar(
      shownIf(() => tags().length, wide(dropdown("Tag", tags, tag))),
      shownIf(
        () => hasSteps && steps().length,
        slider("Step", scale, { get: place, set: move, isWaiting }),
      ),
    );
  }

  /** @returns {{ tags: string[], entries: Entry<Item>[], remarks: string[] }} */
  get content() {
    return this.#store.contents[this.#panel] ?? NOTHING;
  }

  get tag() {
    const { tag } = this.#chosen;
    return this.content.tags.find((each) => each === tag) ?? this.content.tags[0];
  }

  get step() {
    return this.#chosen.step ?? Infinity;
  }

  /** Undefined until the kernel has sent the chosen tag. */
  get entry() {
    return this.content.entries.find((entry) => entry.tag === this.tag);
  }

  /** For each run that is shown, its latest item up to the step. */
  get items() {
    const byRun = Map.groupBy(this.entry?.items ?? [], (item) => item.run);
    // Until the kernel answers, what it last sent stays up, under its own step.
    /** @param {Item} item */
    const isDue = (item) => this.#store.kernel || (item.step ?? -Infinity) <= this.step;
    return this.#store.shownRuns.flatMap((run) => byRun.get(run)?.findLast(isDue) ?? []);
  }

  get note() {
    return [...this.content.remarks, ...(this.entry?.remarks ?? [])].join(" ");
  }

  /** @returns {{ tag?: string, step?: number | null }} */
  get #chosen() {
    return this.#store.settings.focus[this.#panel] ?? {};
  }

  /** @param {{ tag?: string, step?: number | null }} change */
  #set(change) {
    this.#store.choose(this.#panel, { tag: this.tag, step: this.#chosen.step ?? null, ...change });
  }
}

const NOTHING = { tags: [], entries: [], remarks: [] };
