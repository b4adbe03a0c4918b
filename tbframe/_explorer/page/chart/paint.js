// Paints axes and lines on a canvas.

/** @import { Axis } from "./axis.js" */

export const DASHES = [[], [6, 4], [2, 3], [9, 3, 2, 3]];
export const FONT = "11px system-ui, sans-serif";

const GRID = "rgba(128, 128, 128, 0.18)";
/** With more lines than this, each is thinner, and the unsmoothed ones would only be a haze. */
const MANY_LINES = 20;
const MARGIN = { top: 8, right: 12, bottom: 20, title: 14, gap: 6 };
/** As SVG paths, from their centres. */
const SHAPES = {
  cross: "m -4 -4 l 8 8 m 0 -8 l -8 8",
  diamond: "m 0 -5 l 5 5 l -5 5 l -5 -5 z",
  triangle: "m -3 -5 l 8 5 l -8 5 z",
};
const PIXELS_PER_TICK = { x: 80, time: 100, y: 42 };

/**
 * Size a canvas for the screen, and return its empty context.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 * @returns {CanvasRenderingContext2D}
 */
export function blank(canvas, width, height, scale = devicePixelRatio) {
  Object.assign(canvas, { width: Math.round(scale * width), height: Math.round(scale * height) });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(scale, scale);
  return Object.assign(context, { font: FONT, lineJoin: "bevel" });
}

/**
 * Lay both axes out within a size, and paint their grid, labels and title.
 * @param {CanvasRenderingContext2D} context
 * @param {Axes} axes
 * @param {{ width: number, height: number, ink: string, title: string }} frame
 */
export function paintAxes(context, { x, y }, { width, height, ink, title }) {
  y.span(height - MARGIN.bottom - (title ? MARGIN.title : 0), MARGIN.top);
  const yTicks = y.ticks(Math.max((y.start - y.end) / PIXELS_PER_TICK.y, 2));
  const widest = Math.max(24, ...yTicks.map(([, label]) => context.measureText(label).width));
  x.span(widest + 2 * MARGIN.gap, width - MARGIN.right);
  const xTicks = x.ticks(
    Math.max((x.end - x.start) / PIXELS_PER_TICK[x.unit === "time" ? "time" : "x"], 2),
  );

  context.fillStyle = GRID;
  yTicks.forEach(([value]) =>
    context.fillRect(x.start, Math.round(y.pixel(value)), x.end - x.start, 1),
  );
  xTicks.forEach(([value]) =>
    context.fillRect(Math.round(x.pixel(value)), y.end, 1, y.start - y.end),
  );
  Object.assign(context, { fillStyle: ink, textAlign: "right", textBaseline: "middle" });
  yTicks.forEach(([value, label]) => context.fillText(label, x.start - MARGIN.gap, y.pixel(value)));
  Object.assign(context, { textAlign: "center", textBaseline: "top" });
  let taken = -Infinity;
  for (const [value, label] of xTicks) {
    const half = context.measureText(label).width / 2;
    const centre = Math.min(x.pixel(value), width - half);
    if (centre - half < taken) continue;
    context.fillText(label, centre, y.start + MARGIN.gap);
    taken = centre + half + MARGIN.gap;
  }
  if (title) context.fillText(title, (x.start + x.end) / 2, y.start + MARGIN.bottom);
}

/**
 * @param {Line} line
 * @param {Axes} axes
 * @returns {PlacedLine}
 */
export function placed(line, axes) {
  const [across, down] = [pixels(axes.x, line.x), pixels(axes.y, line.y)];
  const marks = [...crossesOf(line, axes), ...turnsOf(line, axes, down)];
  return { ...line, across, down, marks };
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Axes} axes
 * @param {PlacedLine[]} lines
 * @param {{ paper: string, bold?: boolean }} style
 */
export function paintLines(context, axes, lines, { paper, bold = false }) {
  const { x, y } = axes;
  const isCrowded = lines.length > MANY_LINES;
  context.save();
  context.beginPath();
  context.rect(x.start - 3, y.end - 6, x.end - x.start + 9, y.start - y.end + 9);
  context.clip();
  for (const line of lines) {
    context.fillStyle = context.strokeStyle = line.colour;
    context.globalAlpha = 0.17;
    line.bands?.forEach(([low, high]) =>
      paintBand(context, line.across, pixels(y, low), pixels(y, high)),
    );
    if (line.raw && !isCrowded) {
      Object.assign(context, { lineWidth: 1, globalAlpha: bold ? 0.35 : 0.18 });
      paintCurve(context, line.across, pixels(y, line.raw), 0);
    }
  }
  Object.assign(context, { globalAlpha: 1, lineWidth: isCrowded ? 1 : bold ? 2.4 : 1.5 });
  for (const line of lines) {
    context.fillStyle = context.strokeStyle = line.colour;
    context.setLineDash(DASHES[(line.dash ?? 0) % DASHES.length]);
    paintCurve(context, line.across, line.down, bold ? 5 : 3.2);
  }
  context.setLineDash([]);
  context.fillStyle = paper;
  for (const { colour, marks } of lines) {
    for (const { across, down, shape } of marks) {
      const path = new Path2D(`M ${across} ${down} ${SHAPES[shape]}`);
      Object.assign(context, { strokeStyle: colour, lineWidth: shape === "cross" ? 2.2 : 1.6 });
      context.fill(path);
      context.stroke(path);
    }
  }
  context.restore();
}

/**
 * Where a line goes NaN or infinite. A cross with no height of its own is on the top edge.
 * @param {Line} line
 * @param {Axes} axes
 * @returns {Mark[]}
 */
function crossesOf(line, { x, y }) {
  const [xs, ys] = line.crosses ?? [[], []];
  return Array.from(xs, (value, at) => ({
    x: value,
    shape: "cross",
    text: "NaN or infinite",
    across: x.pixel(value),
    down: y.clamp(y.pixel(ys[at]) || y.end),
  }));
}

/**
 * Where its run resumed or forked, on the stretch of the line that passes there.
 * @param {Line} line
 * @param {Axes} axes
 * @param {Numbers} down
 * @returns {Mark[]}
 */
function turnsOf(line, axes, down) {
  return (line.turns ?? []).flatMap(({ x, parent }) => {
    const after = line.x.findIndex((value) => value >= x);
    const before = Math.max(after - 1, 0);
    const across = axes.x.pixel(x);
    const share = (line.x[after] - x) / (line.x[after] - line.x[before]) || 0;
    const height = down[after] + (share && share * (down[before] - down[after]));
    if (!Number.isFinite(across + height)) return [];
    const text = parent === null ? "resumed" : `forked from ${parent}`;
    return {
      x,
      text,
      shape: parent === null ? "diamond" : "triangle",
      across,
      down: height,
    };
  });
}

/**
 * @param {Axis} axis
 * @param {Numbers} values
 */
function pixels(axis, values) {
  const result = new Float32Array(values.length);
  for (let at = 0; at < values.length; at++) result[at] = axis.pixel(values[at]);
  return result;
}

/**
 * The stretches of points that all these arrays place, as pairs of a start and an end.
 * @param {Numbers[]} arrays
 */
function stretches(...arrays) {
  const found = [];
  let start = 0;
  for (let at = 0; at <= arrays[0].length; at++) {
    if (arrays.every((array) => Number.isFinite(array[at]))) continue;
    if (at > start) found.push([start, at]);
    start = at + 1;
  }
  return found;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Numbers} across
 * @param {Numbers} down
 * @param {number} dotRadius
 */
function paintCurve(context, across, down, dotRadius) {
  const [curve, dots] = [new Path2D(), new Path2D()];
  for (const [start, end] of stretches(across, down)) {
    // A point with no neighbour makes no line, so it needs a dot.
    const isAlone = end - start === 1;
    (isAlone ? dots : curve).moveTo(across[start], down[start]);
    if (isAlone) dots.arc(across[start], down[start], dotRadius, 0, 2 * Math.PI);
    else traceColumns(curve, across, down, start, end);
  }
  context.stroke(curve);
  context.fill(dots);
}

/**
 * Of the points that share a column of pixels, only the first, the extremes and the last show.
 * @param {Path2D} path
 * @param {Numbers} across
 * @param {Numbers} down
 * @param {number} start
 * @param {number} end
 */
function traceColumns(path, across, down, start, end) {
  for (let first = start, next = start; first < end; first = next) {
    let [top, bottom] = [down[first], down[first]];
    for (
      next = first + 1;
      next < end && Math.floor(across[next]) === Math.floor(across[first]);
      next++
    ) {
      top = Math.min(top, down[next]);
      bottom = Math.max(bottom, down[next]);
    }
    path.lineTo(across[first], down[first]);
    if (next - first > 2) [top, bottom].forEach((height) => path.lineTo(across[first], height));
    if (next - first > 1) path.lineTo(across[next - 1], down[next - 1]);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Numbers} across
 * @param {Numbers} low
 * @param {Numbers} high
 */
function paintBand(context, across, low, high) {
  context.beginPath();
  for (const [start, end] of stretches(across, low, high)) {
    if (end - start === 1) {
      context.rect(across[start] - 6, high[start], 12, low[start] - high[start]);
      continue;
    }
    context.moveTo(across[start], low[start]);
    for (let at = start + 1; at < end; at++) context.lineTo(across[at], low[at]);
    for (let at = end - 1; at >= start; at--) context.lineTo(across[at], high[at]);
  }
  context.fill();
}
