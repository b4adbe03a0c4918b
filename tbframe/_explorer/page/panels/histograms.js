// How one tag's histograms move over time: for each run, the median inside bands of percentiles.

import { abridger } from "../abridge.js";
import { Grid, localZoom } from "../chart/grid.js";
import { extent } from "../chart/ranges.js";
import { savePng } from "../chart/save.js";
import { bar, checkbox } from "../controls.js";
import { button, element } from "../dom.js";
import { addPanel } from "../panels.js";
import { Focus } from "./focus.js";

/** @import { Card, Zoom } from "../chart/grid.js" */

/** @typedef {{ run: string, lines: SentLine[], bands: string[] }} Item */

/** In pixels: the width of a letter of a title, and of the tools beside it. */
const [LETTER, TOOLS] = [8, 60];

addPanel("histograms", "Histograms", histogramsPanel);

/** @param {Page} page */
function histogramsPanel(page) {
  const { store, root } = page;
  /** @type {Focus<Item>} */
  const focus = new Focus(store, "histograms", { hasSteps: false });
  /** @returns {{ apart?: boolean }} */
  const chosen = () => store.settings.focus.histograms ?? {};
  const toolbar = bar(
    focus.toolbar,
    checkbox("Same y axis", "Give all runs one scale and one zoom, to compare them", {
      get: () => !chosen().apart,
      set: (isOn) => store.choose("histograms", { apart: !isOn }),
    }),
  );
  /** @type {Map<string, Zoom>} */
  const zooms = new Map();
  /** @param {string} key */
  const zoomKey = (key) => (chosen().apart ? key : focus.tag);
  const grid = new Grid(page, localZoom(store, zooms, zoomKey));
  const note = element("div.note");

  /**
   * @param {Card} card
   * @param {Item & { key: string }} item
   */
  function draw(card, item) {
    const { items } = focus;
    const label = store.labelOf(item.run);
    const colour = store.colourOf(item.run);
    const lines = item.lines.map((line) => ({ ...line, label, colour, bandNames: item.bands }));
    const abridge = abridger(items.map(({ run }) => store.labelOf(run)));
    const title = abridge(label, (text) => LETTER * text.length <= card.node.clientWidth - TOOLS);
    card.setHeading(title, [
      button("PNG", "Save a picture", () => savePng(focus.tag, card.plot, lines, root)),
    ]);
    const fitted = (chosen().apart ? [item] : items).flatMap((each) => each.lines);
    const yExtent = extent(fitted.flatMap((line) => line.bands?.[0] ?? []));
    const zoom = zooms.get(zoomKey(item.key));
    card.plot.draw({ lines, xName: "step", yName: "median", yExtent, ...zoom });
  }

  function update() {
    toolbar.update();
    const items = focus.items.map((item) => ({
      ...item,
      key: JSON.stringify([focus.tag, item.run]),
    }));
    grid.show(items, [store.selection, chosen().apart, ...focus.items, ...zooms.values()], draw);
    note.textContent = `The median, inside the percentiles 31 to 69, 16 to 84, 7 to 93, and the extremes. ${focus.note}`;
  }
  return { node: element("div.panel", {}, toolbar.node, grid.node, note), update };
}
