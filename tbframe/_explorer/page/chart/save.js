// A chart as a file: a PNG with its legend, or a CSV of its points.

import { download, element } from "../dom.js";
import { formatTime } from "../format.js";
import { blank, DASHES, FONT } from "./paint.js";

/** @import { Plot } from "./plot.js" */

/** @typedef {string | number | null | undefined} Cell */

const SCALE = 2;
/** In pixels. */
const [TITLE_HEIGHT, ROW_HEIGHT, SAMPLE_WIDTH, GAP] = [26, 15, 20, 8];
const MOST_IN_LEGEND = 40;
/** What a spreadsheet takes for the start of a formula. An apostrophe makes the cell text. */
const FORMULA = /^(\s*[=+\-@]|[\t\r])/;

/**
 * @param {string} title
 * @param {Plot} plot
 * @param {Line[]} lines
 * @param {HTMLElement} root
 */
export function savePng(title, plot, lines, root) {
  const { color, backgroundColor } = getComputedStyle(root);
  /** @type {{ label: string, colour?: string, dash?: number | null }[]} */
  const entries = lines.slice(0, MOST_IN_LEGEND);
  if (lines.length > entries.length)
    entries.push({ label: `and ${lines.length - entries.length} more` });
  const canvas = element("canvas");
  const ruler = blank(canvas, 1, 1);
  const widest = Math.max(0, ...entries.map(({ label }) => ruler.measureText(label).width));
  const width = plot.size.width + SAMPLE_WIDTH + widest + 3 * GAP;
  const height = TITLE_HEIGHT + Math.max(plot.size.height, ROW_HEIGHT * entries.length) + GAP;

  const context = blank(canvas, width, height, SCALE);
  context.fillStyle = backgroundColor;
  context.fillRect(0, 0, width, height);
  Object.assign(context, { fillStyle: color, font: `bold ${FONT}`, textBaseline: "middle" });
  context.fillText(title, GAP, TITLE_HEIGHT / 2);
  Object.assign(context, { font: FONT, lineWidth: 2 });
  context.translate(0, TITLE_HEIGHT);
  entries.forEach(({ label, colour = "transparent", dash }, row) => {
    const [left, middle] = [plot.size.width + GAP, ROW_HEIGHT * (row + 0.5)];
    context.strokeStyle = colour;
    context.setLineDash(DASHES[(dash ?? 0) % DASHES.length]);
    context.stroke(new Path2D(`M ${left} ${middle} h ${SAMPLE_WIDTH}`));
    context.fillText(label, left + SAMPLE_WIDTH + GAP, middle);
  });
  context.setLineDash([]);
  plot.paintOn(context);
  canvas.toBlob((blob) => blob && download(`${title}.png`, blob));
}

/**
 * A row for each point. The file's name says if it lacks some.
 * @param {string} title
 * @param {Line[]} lines
 * @param {string} xName
 */
export function saveCsv(title, lines, xName) {
  const formatX = xName === "wall_time" ? formatTime : Number;
  /** @type {Record<string, (line: Line, at: number) => Cell>} */
  const cells = {
    run: (line) => line.run,
    group: (line) => line.group,
    tag: (line) => line.tag,
    attempt: (line) => line.attempt,
    [xName]: (line, at) => formatX(line.x[at]),
    value: (line, at) => line.y[at],
    raw: (line, at) => line.raw?.[at],
    n: (line, at) => line.n?.[at],
    low: (line, at) => line.bands?.[0]?.[0][at],
    high: (line, at) => line.bands?.[0]?.[1][at],
  };
  const columns = Object.entries(cells).filter(([, cellOf]) =>
    lines.some((line) => (cellOf(line, 0) ?? null) !== null),
  );
  /** @param {Cell[]} cells */
  const row = (cells) => `${cells.map(csvCell).join(",")}\n`;
  /** @param {Line} line */
  const rowsOf = (line) =>
    Array.from(line.x, (_, at) => row(columns.map(([, cellOf]) => cellOf(line, at)))).join("");
  const file = new Blob([row(columns.map(([name]) => name)), ...lines.map(rowsOf)], {
    type: "text/csv",
  });
  download(`${title}${lines.some((line) => line.is_thinned) ? ".thinned" : ""}.csv`, file);
}

/** @param {Cell} value */
function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "").replace("Infinity", "inf");
  return `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}
