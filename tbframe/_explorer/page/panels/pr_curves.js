// One tag's precision against recall: each run's latest curve up to a step.

import { Grid, localZoom } from "../chart/grid.js";
import { savePng } from "../chart/save.js";
import { button, element } from "../dom.js";
import { formatCount } from "../format.js";
import { addPanel } from "../panels.js";
import { Focus } from "./focus.js";

/** @import { Card } from "../chart/grid.js" */

addPanel("pr_curves", "PR curves", prCurvesPanel);

/** @param {Page} page */
function prCurvesPanel(page) {
  const { store, root } = page;
  /** @type {Focus<{ run: string, step: number, line: SentLine }>} */
  const focus = new Focus(store, "pr_curves");
  const zooms = new Map();
  const grid = new Grid(page, localZoom(store, zooms));
  const note = element("div.note");

  /**
   * @param {Card} card
   * @param {{ key: string }} item
   */
  function draw(card, { key: tag }) {
    const lines = focus.items.map(({ run, step, line }) => {
      return {
        ...line,
        label: `${store.labelOf(run)}, step ${formatCount(step)}`,
        colour: store.colourOf(run),
      };
    });
    const title = `${tag}: precision`;
    card.setHeading(title, [
      button("PNG", "Save a picture", () => savePng(title, card.plot, lines, root)),
    ]);
    const { xRange = [0, 1], yRange } = zooms.get(tag) ?? {};
    card.plot.draw({ lines, xName: "recall", yName: "precision", yExtent: [0, 1], xRange, yRange });
  }

  function update() {
    focus.toolbar.update();
    const inputs = [store.selection, ...zooms.values(), ...focus.items];
    grid.show(focus.entry ? [{ key: focus.tag }] : [], inputs, draw);
    note.textContent = focus.note;
  }
  return { node: element("div.panel", {}, focus.toolbar.node, grid.node, note), update };
}
