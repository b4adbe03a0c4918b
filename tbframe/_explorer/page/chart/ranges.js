// The ranges that fit some lines. The rule for y is that of y_range in _charts/model.py, which the
// page must apply anew whenever a run is hidden or the zoom changes.

/** Fewer even samples than this in the window are no guide to a line's middle. */
const FEWEST_SAMPLES = 20;

/**
 * The least and greatest x that can be drawn, or null.
 * @param {Line[]} lines
 * @param {boolean} log
 */
export function xRangeOf(lines, log) {
  return extent(lines.map((line) => (log ? line.x.filter((value) => value > 0) : line.x)));
}

/**
 * Room for the lines within a range of x, and only so much more for bands; or null.
 * @param {Line[]} lines
 * @param {Span} xRange
 * @param {boolean} log
 */
export function yRangeOf(lines, xRange, log, robust = false) {
  /** @type {(xs: Numbers, ys: Numbers) => number[]} */
  const visible = (xs, ys) => visibleValues(xs, ys, xRange, log);
  const smooth = lines.map((line) => visible(line.x, line.y));
  let curves = [...smooth, ...lines.map((line) => (line.raw ? visible(line.x, line.raw) : []))];
  if (robust) {
    // Thinning favours outliers, so a thinned line comes with an even sample.
    const samples = lines.map((line, at) => {
      const sample = line.sample ? visible(line.sample[0], line.sample[1]) : [];
      return sample.length >= FEWEST_SAMPLES ? sample : smooth[at];
    });
    const [low, high] = extent(samples.map(middleOf)) ?? [0, 0];
    const reach = (high - low) / 2;
    if (reach)
      curves = curves.map((values) => values.filter((y) => y >= low - reach && y <= high + reach));
  }
  const inner = extent(curves);
  if (!inner) return null;
  const outer =
    extent([
      inner,
      ...lines.flatMap((line) => (line.bands ?? []).flat().map((edge) => visible(line.x, edge))),
    ]) ?? inner;
  const span = inner[1] - inner[0];
  // A band that nearly fits is shown whole.
  /** @param {number} beyond */
  const room = (beyond) => (!span || beyond <= span / 2 ? beyond : span / 4);
  const range = [inner[0] - room(inner[0] - outer[0]), inner[1] + room(outer[1] - inner[1])];
  return log ? range.map((power) => 10 ** power) : range;
}

/**
 * The finite values in the window, as logarithms if `log`, and the heights at its two edges.
 * @param {Numbers} xs
 * @param {Numbers} ys
 * @param {Span} window
 * @param {boolean} log
 */
function visibleValues(xs, ys, [low, high], log) {
  const scaled = log ? Math.log10 : Number;
  const values = [];
  for (let at = 0; at < xs.length; at++) {
    if (xs[at] >= low && xs[at] <= high) values.push(scaled(ys[at]));
    for (const edge of [low, high]) {
      const share = (edge - xs[at]) / (xs[at + 1] - xs[at]);
      if (share > 0 && share < 1)
        values.push((1 - share) * scaled(ys[at]) + share * scaled(ys[at + 1]));
    }
  }
  return values.filter(Number.isFinite);
}

/**
 * The ends of the middle 90%, which from five values on leaves out one at either end.
 * @param {number[]} values
 */
function middleOf(values) {
  if (values.length < 5) return values;
  const [sorted, cut] = [
    Float64Array.from(values).sort(),
    Math.max(Math.floor(values.length / 20), 1),
  ];
  return [sorted[cut], sorted[sorted.length - 1 - cut]];
}

/** @param {Numbers[]} arrays */
export function extent(arrays) {
  let [low, high] = [Infinity, -Infinity];
  for (const values of arrays) {
    for (const value of values) {
      if (!Number.isFinite(value)) continue;
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  return low <= high ? [low, high] : null;
}
