// A plot that every panel uses. The lines are painted once; a second canvas above them takes the
// highlight and the dragged box, which so cost the same however many lines there are.

import { element } from "../dom.js";
import { plural } from "../format.js";
import { Axis } from "./axis.js";
import { nearest, pointsAt, tableOf } from "./hover.js";
import { blank, paintAxes, paintLines, placed } from "./paint.js";
import { xRangeOf, yRangeOf } from "./ranges.js";

/** @import { Point } from "./hover.js" */

/** A drag shorter than this many pixels along an axis leaves that axis alone. */
const SHORTEST_DRAG = 14;
/** A box over dots takes in those that it touches: those within this many pixels. */
const DOT_REACH = 4;
/** @type {Record<string, string | undefined>} */
const X_TITLES = { elapsed: "elapsed (s)", active: "active (s)", wall_time: "wall time (UTC)" };
/** @type {Record<string, "step" | "time" | undefined>} */
const X_UNITS = { step: "step", wall_time: "time" };

export class Plot {
  #base = element("canvas");
  #top = element("canvas");
  #note = element("div.plot-note");
  node = element("div.plot", {}, this.#base, this.#top, this.#note);
  #page;
  /** @type {Chart} Undefined until it is first drawn. */
  #chart;
  /** @type {{ width: number, height: number }} */
  #size;
  /** @type {Axes} */
  #axes;
  /** @type {PlacedLine[]} */
  #lines = [];
  /** @type {Point | null} What is under the pointer. */
  #hovered = null;
  /** @type {Pixel[] | null} The pointer's place at the start and the end of a drag. */
  #drag = null;

  /**
   * @param {Page} page
   * @param {PlotHandlers} handlers
   */
  constructor(page, { onbox, onreset }) {
    this.#page = page;
    this.node.onpointerdown = (event) => this.#press(event);
    this.node.onpointermove = (event) => this.#move(event);
    this.node.onpointerup = () => this.#release(onbox);
    this.node.onpointercancel = () => this.#release(() => {});
    this.node.onpointerleave = () => this.#leave();
    this.node.ondblclick = onreset;
    // For tests and scripts, which cannot read a canvas.
    Object.assign(this.node, { drawn: () => ({ lines: this.#lines, ...this.#axes }) });
  }

  /** @param {Chart} chart */
  draw(chart) {
    const { lines, logx = false, logy = false, xName } = chart;
    const log = logx && xName !== "wall_time";
    /** @type {(range: Span | null | undefined, isLog: boolean) => Span | null} */
    const usable = (range, isLog) => (range && (!isLog || range[0] > 0) ? range : null);
    const [xZoom, yZoom] = [usable(chart.xRange, log), usable(chart.yRange, logy)];
    const x = new Axis({
      range: xZoom ?? xRangeOf(lines, log),
      log,
      padding: chart.xPadding,
      unit: chart.isScatter ? undefined : X_UNITS[xName],
      labels: chart.xLabels,
    });
    const range = yZoom ?? chart.yExtent ?? yRangeOf(lines, x.range, logy, chart.robust);
    const y = new Axis({ range, log: logy, padding: yZoom ? 0 : 0.05 });
    [this.#chart, this.#axes] = [chart, { x, y }];
    this.#size = { width: this.node.clientWidth, height: this.node.clientHeight };
    this.paintOn(blank(this.#base, this.#size.width, this.#size.height));
    this.#note.textContent = chart.note || logNote(lines, log, logy);
    this.#hovered = null;
    this.paintTop();
  }

  get #paper() {
    return getComputedStyle(this.#page.root).backgroundColor;
  }

  get size() {
    return this.#size;
  }

  /** @param {CanvasRenderingContext2D} context */
  paintOn(context) {
    const { xName, isScatter, lines } = this.#chart;
    const title = isScatter ? "" : (X_TITLES[xName] ?? xName);
    paintAxes(context, this.#axes, {
      ...this.#size,
      ink: getComputedStyle(this.node).color,
      title,
    });
    this.#lines = lines.map((line) => placed(line, this.#axes));
    paintLines(context, this.#axes, this.#lines, { paper: this.#paper });
  }

  paintTop() {
    if (!this.#chart) return;
    const { x, y } = this.#axes;
    const context = blank(this.#top, this.#size.width, this.#size.height);
    const { highlighted } = this.#page.store;
    const chosen = this.#lines.filter((line) => runsOf(line).some((run) => highlighted.has(run)));
    if (chosen.length && chosen.length < this.#lines.length) {
      Object.assign(context, {
        fillStyle: this.#paper,
        globalAlpha: 0.7,
      });
      context.fillRect(x.start - 3, 0, this.#size.width, y.start + 3);
      paintLines(context, this.#axes, chosen, { paper: this.#paper, bold: true });
    }
    if (this.#hovered && !this.#hovered.mark) {
      const { line, at } = this.#hovered;
      Object.assign(context, { fillStyle: line.colour, globalAlpha: 1 });
      context.beginPath();
      context.arc(line.across[at], line.down[at], 4, 0, 2 * Math.PI);
      context.fill();
    }
    const { across, down } = this.#box();
    if (across || down) {
      const [[left, right], [top, bottom]] = [across ?? [x.start, x.end], down ?? [y.end, y.start]];
      Object.assign(context, { fillStyle: "#3b82f6", globalAlpha: 0.2 });
      context.fillRect(left, top, right - left, bottom - top);
    }
  }

  /** @param {PointerEvent} event */
  #pointer({ clientX, clientY }) {
    const { left, top } = this.node.getBoundingClientRect();
    return { across: clientX - left, down: clientY - top };
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button !== 0 || !this.#chart) return;
    this.node.setPointerCapture(event.pointerId);
    this.#drag = [this.#pointer(event), this.#pointer(event)];
    this.#leave();
  }

  /** @param {PointerEvent} event */
  #move(event) {
    if (!this.#chart) return;
    if (this.#drag) this.#drag[1] = this.#pointer(event);
    else this.#hover(event);
    this.paintTop();
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const { store, tooltip } = this.#page;
    const pointer = this.#pointer(event);
    const found = nearest(this.#lines, pointer);
    this.#hovered = found;
    store.highlight(found ? runsOf(found.line) : []);
    let points = found ? [found] : [];
    const isList = tooltip.listsAll && !this.#chart.isScatter && !found?.mark;
    if (isList) {
      points = pointsAt(this.#lines, found ? found.line.across[found.at] : pointer.across, found);
    }
    if (points.length)
      tooltip.show(tableOf(points, found, this.#chart), event, isList ? this.node : null);
    else tooltip.hide();
  }

  #leave() {
    this.#hovered = null;
    this.#page.tooltip.hide();
    this.#page.store.highlight([]);
    this.paintTop();
  }

  /** @param {PlotHandlers["onbox"]} onbox */
  #release(onbox) {
    const { across, down } = this.#box();
    this.#drag = null;
    this.paintTop();
    /** @type {(axis: Axis, pixels: Span | null) => Span | null} */
    const values = (axis, pixels) =>
      pixels?.map((pixel) => axis.value(pixel)).sort((a, b) => a - b) ?? null;
    if (across || down) onbox(values(this.#axes.x, across), values(this.#axes.y, down));
  }

  /** The pixels that the drag covers along each axis. */
  #box() {
    const drag = this.#drag;
    if (!drag) return { across: null, down: null };
    const [across, down] = [
      drag.map((pointer) => this.#axes.x.clamp(pointer.across)).sort((a, b) => a - b),
      drag.map((pointer) => this.#axes.y.clamp(pointer.down)).sort((a, b) => a - b),
    ];
    /** @param {Span} ends */
    const ifLong = (ends) => (ends[1] - ends[0] < SHORTEST_DRAG ? null : ends);
    if (this.#chart.isScatter && (ifLong(across) || ifLong(down))) {
      /** @param {Span} ends */
      const widened = ([low, high]) => [low - DOT_REACH, high + DOT_REACH];
      return { across: widened(across), down: widened(down) };
    }
    return { across: ifLong(across), down: ifLong(down) };
  }
}

/** @param {SentLine} line */
export function runsOf(line) {
  return line.runs ?? (line.run === null ? [] : [line.run]);
}

/**
 * Step 0 is lost on every log x axis, so that is said only where nothing else is left.
 * @param {Line[]} lines
 * @param {boolean} logx
 * @param {boolean} logy
 */
function logNote(lines, logx, logy) {
  const cut = logy ? lines.filter((line) => line.y.some((value) => value <= 0)).length : 0;
  if (cut) return `Log y hides values of 0 and below in ${plural(cut, "line")}.`;
  return logx && lines.length && !xRangeOf(lines, true) ? "Log x hides values of 0 and below." : "";
}
