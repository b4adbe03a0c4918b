// A chart for each selected tag, or for each list of tags in `overlay`.

import { Grid } from "../chart/grid.js";
import { DASHES } from "../chart/paint.js";
import { runsOf } from "../chart/plot.js";
import { saveCsv, savePng } from "../chart/save.js";
import { smoothed } from "../chart/smoothing.js";
import { button, changeDetector, element, iconButton, keepingEnd, swatch } from "../dom.js";
import { formatCount } from "../format.js";
import { addPanel } from "../panels.js";
import { prefixOf } from "../sidebar/tags.js";
import { chartsToolbar, NO_ZOOM } from "./charts_toolbar.js";

/** @import { Card } from "../chart/grid.js" */
/** @import { Store } from "../store.js" */

/**
 * @typedef {object} Content
 * @property {{ tag: string, lines?: SentLine[], averages?: SentLine[] }[]} charts
 * @property {string} [x]
 * @property {{ runs: string[], smoothing: number, bands: string[], estimator: string }} [averaged]
 * @property {string[]} remarks
 */

const MOST_CARDS = 1000;
/** With more charts than this, they are grouped under their prefixes. */
const MOST_UNGROUPED = 6;
const MOST_IN_LEGEND = 24;

addPanel("charts", "Charts", chartsPanel);

/** @param {Page} page */
function chartsPanel(page) {
  const { store } = page;
  const toolbar = chartsToolbar(page);
  const [legend, note] = [element("div.legend"), element("div.note")];
  const legendChanged = changeDetector();
  const grid = new Grid(page, (tag) => ({
    onbox: (xRange, yRange) => zoom(store, tag, xRange, yRange),
    onreset: () => store.set(NO_ZOOM),
  }));

  function update() {
    const { settings, selection, shownRuns } = store;
    /** @type {Content} */
    const content = store.contents.charts ?? { charts: [], remarks: [] };
    const items = itemsOf(store);
    const remarks = [...content.remarks];
    if (items.length > MOST_CARDS)
      remarks.push(`The first ${formatCount(MOST_CARDS)} charts are listed.`);
    if (content.averaged && settings.band && !usesAverages(store, content)) {
      remarks.push(
        "Runs are drawn singly: the bands are for the runs and smoothing that were saved.",
      );
    }
    const shown = new Set(shownRuns);
    const turns = content.charts
      .flatMap((chart) => (usesAverages(store, content) ? [] : (chart.lines ?? [])))
      .flatMap((line) => (line.run !== null && shown.has(line.run) && line.turns) || []);
    if (turns.some(({ parent }) => parent === null)) remarks.push("◇ marks where a run resumed.");
    if (turns.some(({ parent }) => parent !== null)) remarks.push("▷ marks where a run forked.");
    note.textContent = remarks.join(" ");
    toolbar.update();
    const runs = JSON.stringify(shownRuns);
    if (legendChanged(selection, runs)) legend.replaceChildren(...groupLegend(store));

    const { smoothing, logx, logy, ylim, band, x_range, y_ranges, overlay, tags } = settings;
    const options = JSON.stringify([
      smoothing,
      logx,
      logy,
      ylim,
      band,
      x_range,
      y_ranges,
      overlay,
      tags,
    ]);
    const inputs = [content, selection, runs, options, store.waitingFor.includes("in_view")];
    const visible = grid.show(items.slice(0, MOST_CARDS), inputs, (card, item) =>
      drawCard(page, card, item.tags, content),
    );
    askForMissing(
      store,
      content,
      visible.flatMap((item) => item.tags),
    );
  }
  return { node: element("div.panel", {}, toolbar.node, legend, grid.node, note), update };
}

/**
 * The cards: the `tags` of each, of which the first is its `key`.
 * @param {Store} store
 */
function itemsOf({ shownTags, settings }) {
  const left = new Set(shownTags);
  const items = shownTags.flatMap((tag) => {
    const together = settings.overlay.find((list) => list.includes(tag)) ?? [tag];
    const tags = together.filter((each) => left.delete(each));
    return tags.length ? [{ key: tags[0], tags }] : [];
  });
  const prefixes = new Set(items.map(({ key }) => prefixOf(key)));
  const isGrouped =
    items.length > MOST_UNGROUPED && prefixes.size > 1 && prefixes.size <= items.length / 2;
  return isGrouped ? items.map((item) => ({ ...item, group: prefixOf(item.key) })) : items;
}

/**
 * The kernel sends only the charts near those in view.
 * @param {Store} store
 * @param {Content} content
 * @param {string[]} tags
 */
function askForMissing(store, content, tags) {
  const sent = new Set(content.charts.map((chart) => chart.tag));
  const isAsked = JSON.stringify(tags) === JSON.stringify(store.settings.in_view);
  if (store.kernel && !isAsked && tags.some((tag) => !sent.has(tag))) store.set({ in_view: tags });
}

/**
 * @param {Store} store
 * @param {string} tag
 * @param {Span | null} xRange
 * @param {Span | null} yRange
 */
function zoom(store, tag, xRange, yRange) {
  if (store.isPending("x")) return; // The box is in the units of an axis that is on its way out.
  const others = store.settings.y_ranges.filter(([each]) => each !== tag);
  store.set({
    ...(xRange && { x_range: xRange }),
    y_ranges: yRange ? [...others, [tag, yRange]] : others,
  });
}

/**
 * @param {Page} page
 * @param {Card} card
 * @param {string[]} tags
 * @param {Content} content
 */
function drawCard(page, card, tags, content) {
  const { plot } = card;
  const { store, root } = page;
  const { settings } = store;
  const title = tags.join(" + ");
  const lines = linesOf(store, content, tags);
  const xName = content.x ?? settings.x;
  const isSent = tags.every((tag) => content.charts.some((chart) => chart.tag === tag));
  const saveWhole = async () => {
    const isThinned = lines.some((line) => line.is_thinned);
    const sent = isThinned && (await store.kernel?.wholeLines(tags));
    saveCsv(title, sent ? linesOf(store, sent, tags) : lines, xName);
  };
  const tools = [
    overlayMenu(store, tags),
    button("PNG", "Save a picture", () => savePng(title, plot, lines, root)),
    button("CSV", "Save the points", saveWhole),
  ];
  card.setHeading(
    title,
    tools,
    tags.length > 1 ? tags.map((tag, at) => dashKey(store, tag, at)) : [],
  );
  const missing = store.waitingFor.includes("in_view") ? "Waiting for the kernel…" : " ";
  plot.draw({
    lines,
    xName,
    xRange: settings.x_range,
    yRange: settings.y_ranges.find(([tag]) => tag === tags[0])?.[1],
    logx: settings.logx,
    logy: settings.logy,
    robust: settings.ylim === "robust",
    note: !isSent ? missing : lines.length ? "" : "No run that is shown has this tag.",
  });
}

/**
 * A report cannot average anew, so it has the runs' own lines to fall back on.
 * @param {Store} store
 * @param {Content} content
 */
function usesAverages(store, { averaged }) {
  if (!averaged || store.kernel) return Boolean(averaged);
  const { band, smoothing } = store.settings;
  return (
    band &&
    smoothing === averaged.smoothing &&
    JSON.stringify(store.shownRuns) === JSON.stringify(averaged.runs)
  );
}

/**
 * @param {Store} store
 * @param {Content} content
 * @param {string[]} tags
 * @returns {Line[]}
 */
function linesOf(store, content, tags) {
  const shown = new Set(store.shownRuns);
  const source = usesAverages(store, content) ? "averages" : "lines";
  return tags.flatMap((tag, place) =>
    (content.charts.find((chart) => chart.tag === tag)?.[source] ?? [])
      .filter((line) => runsOf(line).some((run) => shown.has(run)))
      .map((line) => {
        const [run] = runsOf(line);
        const attempt = line.attempt === null ? "" : ` (attempt ${line.attempt})`;
        const name = line.group ?? `${store.labelOf(run)}${attempt}`;
        return {
          ...smoothed(line, store.settings.smoothing),
          tag,
          label: tags.length > 1 ? `${name} · ${tag}` : name,
          colour: store.colourOf(run),
          dash: tags.length > 1 ? place : line.attempt,
          estimator: content.averaged?.estimator,
          bandNames: content.averaged?.bands,
        };
      }),
  );
}

/**
 * With a hue, what each colour stands for.
 * @param {Store} store
 */
function groupLegend(store) {
  const groups = Map.groupBy(store.shownRuns, (run) => store.looks.get(run)?.group);
  const shown = store.selection.legend.filter((group) => groups.has(group));
  return shown.slice(0, MOST_IN_LEGEND).map((group) => {
    const runs = groups.get(group) ?? [];
    const pointing = {
      onpointerenter: () => store.highlight(runs),
      onpointerleave: () => store.highlight([]),
    };
    return element("span", pointing, swatch(store.colourOf(runs[0])), group);
  });
}

/**
 * @param {Store} store
 * @param {string[]} tags
 */
function overlayWithout(store, tags) {
  return store.settings.overlay
    .map((list) => list.filter((tag) => !tags.includes(tag)))
    .filter((list) => list.length > 1);
}

/**
 * A list of the other tags, of which one can be added to a chart. It is filled when opened.
 * @param {Store} store
 * @param {string[]} tags
 */
function overlayMenu(store, tags) {
  const select = element(
    "select",
    { title: "Add a tag to this chart", ariaLabel: "Add a tag" },
    new Option("+"),
  );
  const others = store.catalog.tags.filter((tag) => !tags.includes(tag));
  select.onfocus = select.onpointerenter = () => {
    if (select.length === 1)
      select.append(...others.slice(0, MOST_CARDS).map((tag) => new Option(tag)));
  };
  select.onchange = () => {
    const together = [...tags, others[select.selectedIndex - 1]];
    store.tick("tags", together, true);
    store.set({ overlay: [...overlayWithout(store, together), together] });
  };
  return select;
}

/**
 * @param {Store} store
 * @param {string} tag
 * @param {number} place
 */
function dashKey(store, tag, place) {
  const sample = element("span.dash");
  const [dash = 1, gap = 0] = DASHES[place % DASHES.length];
  sample.style.background = `repeating-linear-gradient(90deg, currentcolor 0 ${dash}px, transparent 0 ${dash + gap}px)`;
  const remove = () => store.set({ overlay: overlayWithout(store, [tag]) });
  return element(
    "span",
    {},
    sample,
    keepingEnd(tag),
    iconButton("×", `Give ${tag} a chart of its own`, remove),
  );
}
