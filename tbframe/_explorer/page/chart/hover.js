// Finds what is under the pointer, and words it for the tooltip.

import { formatTime, formatValue, plural } from "../format.js";
import { crossesOf } from "./paint.js";

/** In pixels. */
const REACH = { line: 30, cross: 7 };
const MOST_ROWS = 24;

/** The nearest `line`, with the place (`at`) of its nearer point or else a `cross`; or null. */
export function nearest(lines, axes, pointer) {
  let [best, least] = [null, REACH.line];
  for (const line of lines) {
    const cross = crossesOf(line, axes).find((each) => distance(each, pointer) < REACH.cross);
    if (cross) return { line, cross };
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

/** For each line that passes a column of pixels, its point nearest to it. The highest come first. */
export function pointsAt(lines, column, chosen) {
  const points = lines.flatMap((line) => {
    if (line === chosen?.line && !chosen.cross) return [chosen];
    const gaps = line.across.map((across) => across - column);
    if (!gaps.some((gap) => gap <= 1) || !gaps.some((gap) => gap >= -1)) return [];
    const at = gaps.reduce(
      (best, gap, each) => (Math.abs(gaps[best]) <= Math.abs(gap) ? best : each),
      0,
    );
    return [{ line, at }];
  });
  const height = ({ line, at }) => (Number.isNaN(line.y[at]) ? Infinity : line.y[at]);
  return points.sort((a, b) => height(b) - height(a));
}

/** The tooltip's table. Of many points it has those around the chosen one. */
export function tableOf(points, chosen, { xName, yName = "value" }) {
  const first = clamp(
    points.indexOf(chosen) - MOST_ROWS / 2,
    Math.max(points.length - MOST_ROWS, 0),
  );
  const listed = points.slice(first, first + MOST_ROWS);
  const hasRaw = listed.some(({ line, cross }) => line.raw && !cross);
  // An average has no raw value beside it to show that it is of smoothed lines.
  const alone = listed.some(({ line }) => line.smoothing) ? "smoothed" : yName;
  const formatX = xName === "wall_time" ? formatTime : formatValue;
  const rows = listed.map((point) => {
    const { line, at, cross } = point;
    const value = cross ? "NaN or infinite" : formatValue(line.y[at]);
    const raw = hasRaw ? [line.raw && !cross ? formatValue(line.raw[at]) : ""] : [];
    const cells = [value, ...raw, line.xLabel ?? formatX(cross?.value ?? line.x[at])];
    const label = line.n && !cross ? `${line.label} (${averaged(line, at)})` : line.label;
    return { colour: line.colour, label, cells, isChosen: point === chosen };
  });
  const rest = points.length - listed.length;
  return {
    headings: [...(hasRaw ? ["smoothed", "raw"] : [alone]), xName],
    rows,
    notes: rest ? [`and ${rest} more`] : points.length === 1 ? bandNotes(points[0]) : [],
  };
}

function averaged(line, at) {
  const failed = line.nonfinite[at] ? `, ${line.nonfinite[at]} diverged` : "";
  return `${line.estimator} of ${plural(line.n[at], "run")}${failed}`;
}

function bandNotes({ line, at }) {
  return (line.bands ?? []).flatMap(([low, high], band) =>
    Number.isFinite(low[at])
      ? [`${line.bandNames[band]}: ${formatValue(low[at])} to ${formatValue(high[at])}`]
      : [],
  );
}

function distance(a, b) {
  return Math.hypot(a.across - b.across, a.down - b.down);
}

function clamp(value, most = 1) {
  return Math.min(Math.max(value, 0), most);
}
