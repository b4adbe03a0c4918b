// The one tooltip of an explorer.

import { element, swatch } from "../dom.js";

/**
 * @typedef {{ colour: string, label: string, cells: string[], isChosen: boolean }} Row
 * @typedef {{ headings: string[], rows: Row[], notes: string[] }} Table
 */

/** In pixels. */
const [OFFSET, NARROWEST] = [14, 160];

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
   * @param {HTMLElement | null} plot What it must not cover. With none, it is beside the pointer.
   */
  show({ headings, rows, notes }, event, plot) {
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
    const [left, top] = plot ? this.#clearOf(plot, frame) : this.#beside(event, frame);
    this.#node.style.translate = `${left}px ${top}px`;
  }

  /**
   * @param {PointerEvent} event
   * @param {DOMRect} frame
   */
  #beside({ clientX, clientY }, frame) {
    this.#node.style.maxWidth = "";
    /** @type {(pointer: number, size: number, room: number) => number} */
    const along = (pointer, size, room) =>
      Math.max(pointer + OFFSET + size <= room ? pointer + OFFSET : pointer - OFFSET - size, 0);
    return [
      along(clientX - frame.left, this.#node.offsetWidth, frame.width),
      along(clientY - frame.top, this.#node.offsetHeight, frame.height),
    ];
  }

  /**
   * On the side of the plot that has more room, or on a narrow screen under it.
   * @param {HTMLElement} plot
   * @param {DOMRect} frame
   */
  #clearOf(plot, frame) {
    const box = plot.getBoundingClientRect();
    const [before, after] = [box.left - frame.left, frame.right - box.right];
    const room = Math.max(before, after);
    this.#node.style.maxWidth = `${room < NARROWEST ? frame.width : room}px`;
    if (room < NARROWEST) return [0, box.bottom - frame.top];
    const top = Math.min(box.top - frame.top, frame.height - this.#node.offsetHeight);
    return [
      before > after ? before - this.#node.offsetWidth : frame.width - after,
      Math.max(top, 0),
    ];
  }

  hide() {
    this.#node.hidden = true;
  }
}
