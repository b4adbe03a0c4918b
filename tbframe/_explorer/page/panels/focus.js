// What the panels that show one tag at a time share: the choice of that tag, and of a step.
//
// Their content has the `tags` on offer, and a list of `entries`, each for one `tag`, with its
// `steps` and its `items`. A kernel sends the items of one tag and step; a report holds several.

import { bar, dropdown, shownIf, slider, wide } from "../controls.js";
import { formatCount } from "../format.js";

export class Focus {
  #store;
  #panel;

  constructor(store, panel, { hasSteps = true } = {}) {
    [this.#store, this.#panel] = [store, panel];
    const isWaiting = () => store.waitingFor.includes("focus");
    const tags = () => this.content.tags.map((tag) => [tag, tag]);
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
    const move = (to) => this.#set({ step: to < steps().length - 1 ? steps()[to] : null });
    this.toolbar = bar(
      shownIf(() => tags().length, wide(dropdown("Tag", tags, tag))),
      shownIf(
        () => hasSteps && steps().length,
        slider("Step", scale, { get: place, set: move, isWaiting }),
      ),
    );
  }

  get content() {
    return this.#store.contents[this.#panel] ?? NOTHING;
  }

  get tag() {
    const { tag } = this.#chosen;
    return this.content.tags.includes(tag) ? tag : this.content.tags[0];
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
    const isDue = (item) => this.#store.kernel || !(item.step > this.step);
    return this.#store.shownRuns.flatMap((run) => byRun.get(run)?.findLast(isDue) ?? []);
  }

  get note() {
    return [...this.content.remarks, ...(this.entry?.remarks ?? [])].join(" ");
  }

  get #chosen() {
    return this.#store.settings.focus[this.#panel] ?? {};
  }

  #set(change) {
    const chosen = { tag: this.tag, step: this.#chosen.step ?? null, ...change };
    this.#store.set({ focus: { ...this.#store.settings.focus, [this.#panel]: chosen } });
  }
}

const NOTHING = { tags: [], entries: [], remarks: [] };
