// A scrolling grid of cards with a plot each. Only the cards in view have one, and are drawn.

import { changeDetector, element, iconButton, keepingEnd } from "../dom.js";
import { Plot } from "./plot.js";

/** @import { Store } from "../store.js" */

/**
 * @typedef {{ key: string, group?: string }} Item A card. Those of a group share a heading.
 * @typedef {{ xRange?: Span | null, yRange?: Span | null }} Zoom
 */

export class Card {
  node = element("div.card");
  isVisible = false;
  /** Whether what the card shows has changed since it was drawn. */
  isStale = changeDetector();
  /** @type {Plot | null} */
  #plot = null;
  #makePlot;

  /** @param {() => Plot} makePlot */
  constructor(makePlot) {
    this.#makePlot = makePlot;
  }

  /** It is made when it is first drawn on, and lasts until the card is emptied. */
  get plot() {
    if (!this.#plot) {
      this.#plot = this.#makePlot();
      this.node.replaceChildren(this.#heading, this.#below, this.#plot.node);
    }
    return this.#plot;
  }

  empty() {
    if (!this.#plot) return;
    this.#plot = null;
    this.isStale = changeDetector();
    this.node.replaceChildren();
  }

  highlight() {
    this.#plot?.paintTop();
  }

  /**
   * Put these beside the title, and these under it.
   * @param {string} title
   * @param {Node[]} tools
   * @param {Node[]} below
   */
  setHeading(title, tools = [], below = []) {
    this.#heading.replaceChildren(
      keepingEnd(title),
      element("span.tools", {}, ...tools, this.#enlarge),
    );
    this.#below.replaceChildren(...below);
  }

  #heading = element("div.title");
  #below = element("div.key");
  #enlarge = iconButton("⤢", "Enlarge or shrink", () => {
    this.node.classList.toggle("tbframe-enlarged");
    const scroller = this.node.closest(".tbframe-scroller");
    if (!scroller) return;
    scroller.scrollTop +=
      this.node.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  });
}

export class Grid {
  node = element("div.scroller");
  #page;
  #handlers;
  /** @type {Map<string, Card>} */
  #cards = new Map();
  /** @type {Map<string, HTMLDetailsElement>} */
  #sections = new Map();
  /** @type {WeakMap<Element, Card>} */
  #cardOf = new WeakMap();
  #layoutChanged = changeDetector();
  #views;
  #sizes;

  /**
   * @param {Page} page
   * @param {(key: string) => PlotHandlers} handlers
   */
  constructor(page, handlers) {
    this.#page = page;
    this.#handlers = handlers;
    const { store, signal } = page;
    /** @type {IntersectionObserverCallback} */
    const notice = (entries) => {
      for (const { target, isIntersecting } of entries) {
        const card = this.#cardOf.get(target);
        if (card) card.isVisible = isIntersecting;
      }
      store.changed();
    };
    this.#views = new IntersectionObserver(notice, { root: this.node, rootMargin: "120px" });
    this.#sizes = new ResizeObserver(() => store.changed());
    signal.addEventListener("abort", () =>
      [this.#views, this.#sizes].forEach((each) => each.disconnect()),
    );
    const highlight = () => this.#cards.forEach((card) => card.highlight());
    store.addEventListener("highlight", highlight, { signal });
  }

  /**
   * Lay out items, and `draw` those in view whose size or `inputs` have changed. Returns the items
   * in view.
   * @template {Item} T
   * @param {T[]} items
   * @param {unknown[]} inputs
   * @param {(card: Card, item: T) => void} draw
   */
  show(items, inputs, draw) {
    if (this.#layoutChanged(...items.flatMap(({ key, group }) => [key, group])))
      this.#layOut(items);
    for (const card of this.#cards.values()) {
      if (!card.isVisible) card.empty();
    }
    const visible = items.filter(({ key }) => this.#card(key).isVisible);
    for (const item of visible) {
      const card = this.#card(item.key);
      const { clientWidth, clientHeight } = card.node;
      if (clientWidth && card.isStale(clientWidth, clientHeight, this.#page.theme, ...inputs))
        draw(card, item);
    }
    return visible;
  }

  /** @param {Item[]} items */
  #layOut(items) {
    const keys = new Set(items.map((item) => item.key));
    for (const [key, card] of this.#cards) {
      if (keys.has(key)) continue;
      [this.#views, this.#sizes].forEach((observer) => observer.unobserve(card.node));
      this.#cards.delete(key);
    }
    const { scrollTop } = this.node;
    const sections = [...Map.groupBy(items, (item) => item.group)].map(([group, members]) => {
      const cards = element("div.grid", {}, ...members.map(({ key }) => this.#card(key).node));
      return group === undefined ? cards : this.#section(group, cards);
    });
    this.node.replaceChildren(...sections);
    this.node.dataset.count = String(items.length);
    this.node.scrollTop = scrollTop;
  }

  /** @param {string} key */
  #card(key) {
    let card = this.#cards.get(key);
    if (!card) {
      card = new Card(() => new Plot(this.#page, this.#handlers(key)));
      this.#cards.set(key, card);
      this.#cardOf.set(card.node, card);
      for (const observer of [this.#views, this.#sizes]) observer.observe(card.node);
    }
    return card;
  }

  /**
   * A section that was folded stays so.
   * @param {string} group
   * @param {HTMLElement} cards
   */
  #section(group, cards) {
    const open = this.#sections.get(group)?.open ?? true;
    const heading = element("summary", {}, `${group || "other"} (${cards.children.length})`);
    const section = element("details.group", { open }, heading, cards);
    this.#sections.set(group, section);
    return section;
  }
}

/**
 * Handlers for plots whose zoom is the page's alone. It is kept in `zooms`, by key.
 * @param {Store} store
 * @param {Map<string, Zoom>} zooms
 * @param {(key: string) => string} zoomKey Cards for which it is the same zoom together.
 * @returns {(key: string) => PlotHandlers}
 */
export function localZoom(store, zooms, zoomKey = (key) => key) {
  /** @type {(key: string, zoom: Zoom) => void} */
  const change = (key, zoom) => {
    zooms.set(zoomKey(key), zoom);
    store.changed();
  };
  return (key) => ({
    onbox: (xRange, yRange) =>
      change(key, { xRange: xRange ?? zooms.get(zoomKey(key))?.xRange, yRange }),
    onreset: () => change(key, {}),
  });
}
