// Finds what is under the pointer, and words it for the tooltip.

import { formatTime, formatValue, plural } from "../format.js";

/** @import { Table } from "./tooltip.js" */

/**
 * @typedef {object} Point
 * @property {PlacedLine} line
 * @property {number} at Its place in the line.
 * @property {Mark} [mark] What is meant, if not the point.
 */

/** In pixels. */
const REACH = { line: 30, mark: 7 };
const MOST_ROWS = 24;

/**
 * The nearer end of the nearest stretch of a line, or a mark, if any is within reach.
 * @param {PlacedLine[]} lines
 * @param {Pixel} pointer
 * @returns {Point | null}
 */
export function nearest(lines, pointer) {
  /** @type {Point | null} */
  let best = null;
  let least = REACH.line;
  for (const line of lines) {
    const mark = line.marks.find((each) => distance(each, pointer) < REACH.mark);
    if (mark) return { line, at: 0, mark };
    const { across, down } = line;
    for (let at = 0; at < across.length; at++) {
      const next = Number.isFinite(across[at + 1] + down[at + 1]) ? at + 1 : at;
      const [left, right] = [across[at] - pointer.across, across[next] - pointer.across];
      if ((left > least && right > least) || (left < -least && right < -least)) continue;
      const [run, rise] = [right - left, down[next] - down[at]];
      const share = clamp(
        (-left * run + (pointer.down - down[at]) * rise) / (run ** 2 + rise ** 2) || 0,
      );
      const away = distance(
        { across: across[at] + share * run, down: down[at] + share * rise },
        pointer,
      );
      if (away <= least) [best, least] = [{ line, at: share < 0.5 ? at : next }, away];
    }
  }
  return best;
}

/**
 * For each line that passes a column of pixels, its point nearest to it. The highest come first.
 * @param {PlacedLine[]} lines
 * @param {number} column
 * @param {Point | null} chosen
 * @returns {Point[]}
 */
export function pointsAt(lines, column, chosen) {
  const points = lines.flatMap((line) => {
    if (line === chosen?.line && !chosen.mark) return [chosen];
    const gaps = line.across.map((across) => across - column);
    if (!gaps.some((gap) => gap <= 1) || !gaps.some((gap) => gap >= -1)) return [];
    const at = gaps.reduce(
      (best, gap, each) => (Math.abs(gaps[best]) <= Math.abs(gap) ? best : each),
      0,
    );
    return [{ line, at }];
  });
  /** @param {Point} point */
  const height = ({ line, at }) => (Number.isNaN(line.y[at]) ? Infinity : line.y[at]);
  return points.sort((a, b) => height(b) - height(a));
}

/**
 * The tooltip's table. Of many points it has those around the chosen one.
 * @param {Point[]} points
 * @param {Point | null} chosen
 * @param {Chart} chart
 * @returns {Table}
 */
export function tableOf(points, chosen, { xName, yName = "value" }) {
  const first = clamp(
    (chosen ? points.indexOf(chosen) : 0) - MOST_ROWS / 2,
    Math.max(points.length - MOST_ROWS, 0),
  );
  const listed = points.slice(first, first + MOST_ROWS);
  const hasRaw = listed.some(({ line, mark }) => line.raw && !mark);
  // An average has no raw value beside it to show that it is of smoothed lines.
  const alone = listed.some(({ line }) => line.smoothing) ? "smoothed" : yName;
  const formatX = xName === "wall_time" ? formatTime : formatValue;
  const rows = listed.map((point) => {
    const { line, at, mark } = point;
    const value = mark?.text ?? formatValue(line.y[at]);
    const raw = hasRaw ? [line.raw && !mark ? formatValue(line.raw[at]) : ""] : [];
    const cells = [value, ...raw, line.xLabel ?? formatX(mark?.x ?? line.x[at])];
    const label = line.n && !mark ? `${line.label} (${averaged(line, at)})` : line.label;
    return { colour: line.colour, label, cells, isChosen: point === chosen };
  });
  const rest = points.length - listed.length;
  return {
    headings: [...(hasRaw ? ["smoothed", "raw"] : [alone]), xName],
    rows,
    notes: rest ? [`and ${rest} more`] : points.length === 1 ? bandNotes(points[0]) : [],
  };
}

/**
 * @param {Line} line
 * @param {number} at
 */
function averaged(line, at) {
  const failed = line.nonfinite?.[at] ? `, ${line.nonfinite[at]} diverged` : "";
  return `${line.estimator} of ${plural(line.n?.[at] ?? 0, "run")}${failed}`;
}

/** @param {Point} point */
function bandNotes({ line, at }) {
  return (line.bands ?? []).flatMap(([low, high], band) =>
    Number.isFinite(low[at])
      ? [`${line.bandNames?.[band]}: ${formatValue(low[at])} to ${formatValue(high[at])}`]
      : [],
  );
}

/**
 * @param {Pixel} a
 * @param {Pixel} b
 */
function distance(a, b) {
  return Math.hypot(a.across - b.across, a.down - b.down);
}

/** @param {number} value */
function clamp(value, most = 1) {
  return Math.min(Math.max(value, 0), most);
}
