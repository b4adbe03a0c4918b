// What the run list and the tag list share: ticked rows, of which only those in view exist.

import { button, element } from "../dom.js";

/** @import { Store } from "../store.js" */

/**
 * @typedef {object} Row
 * @property {boolean} ticked
 * @property {boolean} [partly]
 * @property {string} title
 * @property {Node[]} content
 * @property {(isTicked: boolean) => void} ontick
 */

const SPARE_ROWS = 6;

export class CheckList {
  node = element("div.list");
  #space = this.node.appendChild(element("div"));
  /**
   * By key, the rows that exist. They are kept across updates, and with them the focus.
   * @type {Map<string, HTMLElement>}
   */
  #rows = new Map();
  /** @type {string[]} */
  #keys = [];
  #rowHeight = 1;
  #describe;

  /** @param {(key: string) => Row} describe */
  constructor(describe) {
    this.#describe = describe;
    this.node.onscroll = () => this.#fill();
  }

  /**
   * @param {string[]} keys
   * @param {number} rowHeight
   */
  show(keys, rowHeight) {
    [this.#keys, this.#rowHeight] = [keys, rowHeight];
    this.#space.style.height = `${keys.length * rowHeight}px`;
    this.#fill();
  }

  /**
   * The key of the row that holds an element, if one does.
   * @param {EventTarget | null} target
   */
  keyAt(target) {
    return [...this.#rows].find(([, row]) => target instanceof Node && row.contains(target))?.[0];
  }

  /** @param {Set<string>} keys */
  mark(keys) {
    this.#rows.forEach((row, key) => row.classList.toggle("tbframe-highlighted", keys.has(key)));
  }

  #fill() {
    const first = Math.max(Math.floor(this.node.scrollTop / this.#rowHeight) - SPARE_ROWS, 0);
    const count = Math.ceil(this.node.clientHeight / this.#rowHeight) + 2 * SPARE_ROWS;
    const keys = this.#keys.slice(first, first + count);
    for (const [key, row] of this.#rows) {
      if (keys.includes(key)) continue;
      row.remove();
      this.#rows.delete(key);
    }
    keys.forEach((key, at) => {
      const row = this.#rows.get(key) ?? emptyRow();
      this.#rows.set(key, row);
      const { ticked, partly = false, title, content, ontick } = this.#describe(key);
      const [box, body] = /** @type {[HTMLInputElement, Element]} */ ([...row.children]);
      Object.assign(box, {
        checked: ticked,
        indeterminate: partly,
        onchange: () => ontick(box.checked),
      });
      Object.assign(row.style, {
        top: `${(first + at) * this.#rowHeight}px`,
        height: `${this.#rowHeight}px`,
      });
      row.title = title;
      // Replacing what is under a pressed button would lose the click.
      const fresh = element("span", {}, ...content);
      if (!body.isEqualNode(fresh)) body.replaceWith(fresh);
      if (this.#space.children[at] !== row) this.#space.insertBefore(row, this.#space.children[at]);
    });
  }
}

function emptyRow() {
  return element("label.row", {}, element("input", { type: "checkbox" }), element("span"));
}

/**
 * All, None, Invert and Only, for the "runs" or "tags" that `matches` returns.
 * @param {Store} store
 * @param {"runs" | "tags"} what
 * @param {() => string[]} matches
 */
export function selectionButtons(store, what, matches) {
  const invert = () => {
    const [selected, flipped] = [new Set(store.settings[what]), new Set(matches())];
    store.set({
      [what]: store.catalog[what].filter((name) => selected.has(name) !== flipped.has(name)),
    });
  };
  return element(
    "div.buttons",
    {},
    button("All", "Add the matches to the selection", () => store.tick(what, matches(), true)),
    button("None", "Take the matches out of the selection", () =>
      store.tick(what, matches(), false),
    ),
    button("Invert", "Invert the selection among the matches", invert),
    button("Only", "Select the matches and nothing else", () => store.set({ [what]: matches() })),
  );
}
