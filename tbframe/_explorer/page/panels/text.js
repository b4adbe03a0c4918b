// Each run's text at a step. It is shown as it was logged, and never taken for markup.

import { element } from "../dom.js";
import { addPanel } from "../panels.js";
import { gallery } from "./gallery.js";

addPanel("text", "Text", textPanel);

/** @param {Page} page */
function textPanel(page) {
  return gallery(page, "text", ({ text = "" }) => element("pre", {}, text));
}
