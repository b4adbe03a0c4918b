// How one tag's histograms move over time: for each run, the median inside bands of percentiles.

import { Grid, localZoom } from "../chart/grid.js";
import { savePng } from "../chart/save.js";
import { button, element } from "../dom.js";
import { addPanel } from "../panels.js";
import { Focus } from "./focus.js";

/** @import { Card } from "../chart/grid.js" */

/** @typedef {{ run: string, lines: SentLine[], bands: string[] }} Item */

addPanel("histograms", "Histograms", histogramsPanel);

/** @param {Page} page */
function histogramsPanel(page) {
  const { store, root } = page;
  /** @type {Focus<Item>} */
  const focus = new Focus(store, "histograms", { hasSteps: false });
  const zooms = new Map();
  const grid = new Grid(page, localZoom(store, zooms));
  const note = element("div.note");

  /**
   * @param {Card} card
   * @param {Item & { key: string }} item
   */
  function draw(card, { key, run, lines: sent, bands }) {
    const label = store.labelOf(run);
    const lines = sent.map((line) => ({
      ...line,
      label,
      colour: store.colourOf(run),
      bandNames: bands,
    }));
    card.setHeading(label, [
      button("PNG", "Save a picture", () => savePng(focus.tag, card.plot, lines, root)),
    ]);
    // The runs share a y axis, so that they can be compared.
    card.plot.draw({
      lines,
      xName: "step",
      yName: "median",
      yExtent: focus.entry?.extent,
      ...zooms.get(key),
    });
  }

  function update() {
    focus.toolbar.update();
    const items = focus.items.map((item) => ({
      ...item,
      key: JSON.stringify([focus.tag, item.run]),
    }));
    grid.show(items, [focus.entry, store.selection, ...zooms.values()], draw);
    note.textContent = `The median, inside the percentiles 31 to 69, 16 to 84, 7 to 93, and the extremes. ${focus.note}`;
  }
  return { node: element("div.panel", {}, focus.toolbar.node, grid.node, note), update };
}
