// A scrolling grid of cards with a plot each. Only the cards in view have one, and are drawn.

import { changeDetector, element, iconButton, keepingEnd } from "../dom.js";
import { Plot } from "./plot.js";

class Card {
  node = element("div.card");
  isVisible = false;
  /** Whether what the card shows has changed since it was drawn. */
  isStale = changeDetector();
  plot = null;

  constructor(key) {
    this.key = key;
  }

  /** Put these beside the title, and these under it. */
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
    scroller.scrollTop +=
      this.node.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
  });

  fill(plot) {
    this.plot = plot;
    this.isStale = changeDetector();
    this.node.replaceChildren(...(plot ? [this.#heading, this.#below, plot.node] : []));
  }
}

export class Grid {
  node = element("div.scroller");
  #page;
  #handlers;
  #cards = new Map();
  #sections = new Map();
  #cardOf = new WeakMap();
  #layoutChanged = changeDetector();
  #views;
  #sizes;

  /** `handlers(key)` gives the `onbox` and `onreset` of a card's plot. */
  constructor(page, handlers) {
    [this.#page, this.#handlers] = [page, handlers];
    const { store, signal } = page;
    const notice = (entries) => {
      entries.forEach((entry) => (this.#cardOf.get(entry.target).isVisible = entry.isIntersecting));
      store.changed();
    };
    this.#views = new IntersectionObserver(notice, { root: this.node, rootMargin: "120px" });
    this.#sizes = new ResizeObserver(() => store.changed());
    signal.addEventListener("abort", () =>
      [this.#views, this.#sizes].forEach((each) => each.disconnect()),
    );
    const highlight = () => this.#cards.forEach((card) => card.plot?.paintTop());
    store.addEventListener("highlight", highlight, { signal });
  }

  /**
   * Lay out items, each with a `key` and perhaps a `group` to head it with. `draw(card, item)` is
   * called for those in view whose size or `inputs` have changed. Returns the items in view.
   */
  show(items, inputs, draw) {
    if (this.#layoutChanged(...items.flatMap(({ key, group }) => [key, group])))
      this.#layOut(items);
    const visible = [];
    for (const item of items) {
      const card = this.#cards.get(item.key);
      if (card.isVisible !== Boolean(card.plot)) {
        card.fill(card.isVisible ? new Plot(this.#page, this.#handlers(item.key)) : null);
      }
      if (card.isVisible) visible.push(item);
    }
    for (const item of visible) {
      const card = this.#cards.get(item.key);
      const { clientWidth, clientHeight } = card.node;
      if (clientWidth && card.isStale(clientWidth, clientHeight, this.#page.theme, ...inputs))
        draw(card, item);
    }
    return visible;
  }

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
    this.node.dataset.count = items.length;
    this.node.scrollTop = scrollTop;
  }

  #card(key) {
    if (!this.#cards.has(key)) {
      const card = new Card(key);
      this.#cards.set(key, card);
      this.#cardOf.set(card.node, card);
      [this.#views, this.#sizes].forEach((observer) => observer.observe(card.node));
    }
    return this.#cards.get(key);
  }

  /** A section that was folded stays so. */
  #section(group, cards) {
    const open = this.#sections.get(group)?.open ?? true;
    const heading = element("summary", {}, `${group || "other"} (${cards.children.length})`);
    this.#sections.set(group, element("details.group", { open }, heading, cards));
    return this.#sections.get(group);
  }
}

/** Handlers for plots whose zoom is the page's alone. It is kept in `zooms`, by key. */
export function localZoom(store, zooms) {
  const change = (key, zoom) => {
    zooms.set(key, zoom);
    store.changed();
  };
  return (key) => ({
    onbox: (xRange, yRange) => change(key, { xRange: xRange ?? zooms.get(key)?.xRange, yRange }),
    onreset: () => change(key, undefined),
  });
}
