// The one tooltip of an explorer.

import { element, swatch } from "../dom.js";

/**
 * @typedef {{ colour: string, label: string, cells: string[], isChosen: boolean }} Row
 * @typedef {{ headings: string[], rows: Row[], notes: string[] }} Table
 */

const OFFSET = 14;

export class Tooltip {
  /** Whether it lists every line of a chart, or only the one under the pointer. */
  listsAll = false;
  #node = element("div.tooltip", { role: "tooltip", hidden: true });
  #root;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.#root = root;
    root.append(this.#node);
  }

  /**
   * @param {Table} table
   * @param {PointerEvent} event
   */
  show({ headings, rows, notes }, { clientX, clientY }) {
    const head = element("tr", {}, ...["", ...headings].map((text) => element("th", {}, text)));
    const body = rows.map(({ colour, label, cells, isChosen }) => {
      const name = element("td", {}, swatch(colour), label);
      return element(
        isChosen ? "tr.chosen" : "tr",
        {},
        name,
        ...cells.map((text) => element("td", {}, text)),
      );
    });
    this.#node.replaceChildren(
      element("table", {}, head, ...body),
      ...notes.map((text) => element("div.note", {}, text)),
    );
    this.#node.hidden = false;

    const frame = this.#root.getBoundingClientRect();
    /** @type {(pointer: number, size: number, room: number) => number} */
    const beside = (pointer, size, room) =>
      Math.max(pointer + OFFSET + size <= room ? pointer + OFFSET : pointer - OFFSET - size, 0);
    const left = beside(clientX - frame.left, this.#node.offsetWidth, frame.width);
    const top = beside(clientY - frame.top, this.#node.offsetHeight, frame.height);
    this.#node.style.translate = `${left}px ${top}px`;
  }

  hide() {
    this.#node.hidden = true;
  }
}
