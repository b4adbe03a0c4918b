// Round values to mark an axis with.

import { formatTime } from "../format.js";

/** @typedef {[value: number, label: string]} Tick */

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const TIME_STEPS = [
  ...[1, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];
/** @type {Tick[]} */
const SUFFIXES = [
  [1e12, "T"],
  [1e9, "B"],
  [1e6, "M"],
  [1e3, "k"],
];

/**
 * About `count` ticks. `finest` is the least gap that makes sense, such as 1 for steps.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @returns {Tick[]}
 */
export function linearTicks(low, high, count, finest = 0) {
  const step = Math.max(roundStep((high - low) / count), finest);
  const largest = Math.max(Math.abs(low), Math.abs(high));
  return multiples(low, high, step).map((value) => [value, tickLabel(value, largest)]);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @returns {Tick[]}
 */
export function logTicks(low, high, count) {
  const [first, last] = [Math.log10(low), Math.log10(high)];
  if (last - first < 0.7) return linearTicks(low, high, count);
  const perDecade = count / (last - first);
  const digits = perDecade >= 2.5 ? [1, 2, 5] : perDecade >= 1.5 ? [1, 3] : [1];
  return multiples(Math.floor(first), last, Math.max(Math.round(1 / perDecade), 1))
    .flatMap((power) => digits.map((digit) => digit * 10 ** power))
    .filter((value) => value >= low && value <= high)
    .map((value) => [value, tickLabel(value, value)]);
}

/**
 * For seconds since 1970.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @returns {Tick[]}
 */
export function timeTicks(low, high, count) {
  const least = (high - low) / count;
  const step = TIME_STEPS.find((each) => each >= least) ?? DAY * Math.ceil(least / DAY);
  const [start, end] =
    step >= DAY ? [0, 10] : step >= 3 * HOUR ? [5, 16] : [11, step >= MINUTE ? 16 : 19];
  return multiples(low, high, step).map((value) => [value, formatTime(value).slice(start, end)]);
}

/**
 * 1, 2 or 5 times a power of ten.
 * @param {number} rough
 */
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((digit) => 1.5 * digit * power >= rough) ?? 10);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, at) => (first + at) * step,
  );
}

/**
 * In the notation that suits the axis' largest value, so that its labels are alike.
 * @param {number} value
 * @param {number} largest
 */
function tickLabel(value, largest) {
  /** @param {number} number */
  const exact = (number) => Number(number.toPrecision(13));
  if (value === 0) return "0";
  if (largest < 1e-3 || largest >= 1e15) return exact(value).toExponential().replace("+", "");
  const [unit, suffix] = (largest >= 1e4 && SUFFIXES.find(([size]) => largest >= size)) || [1, ""];
  return `${exact(value / unit)}${suffix}`;
}
