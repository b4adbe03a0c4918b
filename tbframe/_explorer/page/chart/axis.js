// One axis of a plot: from values to pixels and back.

import { linearTicks, logTicks, timeTicks } from "./ticks.js";

/** A canvas draws nothing of a path that strays much further than this many pixels. */
const FARTHEST = 1e6;

export class Axis {
  #forward;
  #back;
  #low;
  #high;

  /**
   * `range` is in values, or null where there are none, and `padding` is the share of it to add at each end. `unit` is "step",
   * "time" or nothing. `labels` makes an axis of categories, at 0, 1, 2 and so on.
   */
  constructor({ range, log = false, padding = 0, unit, labels }) {
    Object.assign(this, { log, unit, labels: range ? labels : [] });
    this.#forward = log ? Math.log10 : (value) => value;
    this.#back = log ? (power) => 10 ** power : (value) => value;
    const [low, high] = (range ?? [1, log ? 10 : 1]).map(this.#forward);
    const isFlat = high - low <= 1e-11 * Math.abs(high);
    const lone = unit || log ? 1 : Math.abs(high) / 10 || 1;
    const margin = isFlat ? lone : padding * (high - low);
    [this.#low, this.#high] = [low - margin, high + margin];
    this.range = [this.#back(this.#low), this.#back(this.#high)];
  }

  /** Lay the axis between two pixels. */
  span(start, end) {
    Object.assign(this, { start, end });
  }

  /** NaN for a value that has no place: NaN, an infinity, or on a log axis 0 and below. */
  pixel(value) {
    const along = this.#forward(value);
    if (!Number.isFinite(along)) return NaN;
    const pixel =
      this.start + ((along - this.#low) / (this.#high - this.#low)) * (this.end - this.start);
    return Math.min(Math.max(pixel, -FARTHEST), FARTHEST);
  }

  value(pixel) {
    return this.#back(
      this.#low + ((pixel - this.start) / (this.end - this.start)) * (this.#high - this.#low),
    );
  }

  /** The nearest pixel that is on the axis. */
  clamp(pixel) {
    return Math.min(
      Math.max(pixel, Math.min(this.start, this.end)),
      Math.max(this.start, this.end),
    );
  }

  ticks(count) {
    if (this.labels) return this.labels.map((label, at) => [at, label]);
    if (this.unit === "time") return timeTicks(...this.range, count);
    if (this.log) return logTicks(...this.range, count);
    return linearTicks(...this.range, count, this.unit === "step" ? 1 : 0);
  }
}
