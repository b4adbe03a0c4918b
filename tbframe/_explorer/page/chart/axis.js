// One axis of a plot: from values to pixels and back.

import { linearTicks, logTicks, timeTicks } from "./ticks.js";

/** @import { Tick } from "./ticks.js" */

/** A canvas draws nothing of a path that strays much further than this many pixels. */
const FARTHEST = 1e6;

export class Axis {
  /** The pixels of its two ends. */
  start = 0;
  end = 0;
  #forward;
  #back;
  #low;
  #high;

  /**
   * @param {object} options
   * @param {Span | null} options.range In values. Null where there are none.
   * @param {boolean} [options.log]
   * @param {number} [options.padding] The share of the range to add at each end.
   * @param {"step" | "time"} [options.unit]
   * @param {string[]} [options.labels] These make an axis of categories, at 0, 1, 2 and so on.
   */
  constructor({ range, log = false, padding = 0, unit, labels }) {
    this.log = log;
    this.unit = unit;
    this.labels = range ? labels : [];
    this.#forward = log ? Math.log10 : Number;
    this.#back = log ? (/** @type {number} */ power) => 10 ** power : Number;
    const [low, high] = (range ?? [1, log ? 10 : 1]).map(this.#forward);
    const isFlat = high - low <= 1e-11 * Math.abs(high);
    const lone = unit || log ? 1 : Math.abs(high) / 10 || 1;
    const margin = isFlat ? lone : padding * (high - low);
    this.#low = low - margin;
    this.#high = high + margin;
    this.range = [this.#back(this.#low), this.#back(this.#high)];
  }

  /**
   * Lay the axis between two pixels.
   * @param {number} start
   * @param {number} end
   */
  span(start, end) {
    Object.assign(this, { start, end });
  }

  /**
   * NaN for a value that has no place: NaN, an infinity, or on a log axis 0 and below.
   * @param {number} value
   */
  pixel(value) {
    const along = this.#forward(value);
    if (!Number.isFinite(along)) return NaN;
    const pixel =
      this.start + ((along - this.#low) / (this.#high - this.#low)) * (this.end - this.start);
    return Math.min(Math.max(pixel, -FARTHEST), FARTHEST);
  }

  /** @param {number} pixel */
  value(pixel) {
    return this.#back(
      this.#low + ((pixel - this.start) / (this.end - this.start)) * (this.#high - this.#low),
    );
  }

  /**
   * The nearest pixel that is on the axis.
   * @param {number} pixel
   */
  clamp(pixel) {
    return Math.min(
      Math.max(pixel, Math.min(this.start, this.end)),
      Math.max(this.start, this.end),
    );
  }

  /**
   * @param {number} count
   * @returns {Tick[]}
   */
  ticks(count) {
    const [low, high] = this.range;
    if (this.labels) return this.labels.map((label, at) => [at, label]);
    if (this.unit === "time") return timeTicks(low, high, count);
    if (this.log) return logTicks(low, high, count);
    return linearTicks(low, high, count, this.unit === "step" ? 1 : 0);
  }
}
