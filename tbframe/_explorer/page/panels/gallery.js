// A card for each run, with its samples at a step: what images, audio and text have in common.

import { changeDetector, element, swatch, wrapping } from "../dom.js";
import { formatCount } from "../format.js";
import { Focus } from "./focus.js";

/**
 * @typedef {{ bytes?: BlobPart, type?: string, text?: string, failure?: string }} Sample
 * @typedef {{ run: string, step: number, time: string, samples: Sample[], count: number }} Item
 * @typedef {{ node: HTMLElement, urls: string[] }} Figure
 */

/**
 * @param {Page} page
 * @param {string} panel
 * @param {(sample: Sample, url: string | undefined, caption: string) => HTMLElement} show
 * @returns {Component}
 */
export function gallery({ store, signal }, panel, show) {
  /** @type {Focus<Item>} */
  const focus = new Focus(store, panel);
  const [cards, note] = [element("div.cards"), element("div.note")];
  const changed = changeDetector();
  /**
   * By run and step. A figure is kept while it is the same, so that Live stops no clip.
   * @type {Map<string, Figure>}
   */
  let figures = new Map();
  /** @param {Figure} figure */
  const release = (figure) => figure.urls.forEach((url) => URL.revokeObjectURL(url));
  signal.addEventListener("abort", () => figures.forEach(release));

  /** @param {Item} item */
  function figureOf({ run, step, samples, count }) {
    /** @type {string[]} */
    const urls = [];
    const caption = `${store.labelOf(run)}, step ${formatCount(step)}`;
    const nodes = samples.map((sample) => {
      if (sample.failure) return element("div.failure", {}, sample.failure);
      if (sample.bytes)
        urls.push(URL.createObjectURL(new Blob([sample.bytes], { type: sample.type })));
      return show(sample, urls.at(-1), caption);
    });
    const cut =
      count > samples.length ? `, the last ${samples.length} of ${formatCount(count)} samples` : "";
    const label = wrapping(store.labelOf(run));
    const name = element("div", { title: run }, swatch(store.colourOf(run)), label);
    const details = element("div.note", {}, `step ${formatCount(step)}${cut}`);
    const pointing = {
      onpointerenter: () => store.highlight([run]),
      onpointerleave: () => store.highlight([]),
    };
    const node = element(
      "figure",
      pointing,
      element("figcaption", {}, name, details),
      element("div.samples", {}, ...nodes),
    );
    return { node, urls };
  }

  function update() {
    focus.toolbar.update();
    note.textContent = focus.note;
    const { items } = focus;
    const keys = items.map(({ run, step, time, count }) =>
      JSON.stringify([focus.tag, run, step, time, count, store.colourOf(run)]),
    );
    if (!changed(...keys)) return;
    const before = figures;
    figures = new Map(keys.map((key, at) => [key, before.get(key) ?? figureOf(items[at])]));
    for (const [key, figure] of before) {
      if (figures.has(key)) continue;
      release(figure);
      figure.node.remove();
    }
    [...figures.values()].forEach(({ node }, at) => {
      if (cards.children[at] !== node) cards.insertBefore(node, cards.children[at]);
    });
  }
  return {
    node: element(
      `div.panel.${panel}`,
      {},
      focus.toolbar.node,
      element("div.scroller", {}, cards),
      note,
    ),
    update,
  };
}
