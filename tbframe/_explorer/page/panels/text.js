// Each run's text at a step. It is shown as it was logged, and never taken for markup.

import { element } from "../dom.js";
import { gallery } from "./gallery.js";

export function textPanel(page) {
  return gallery(page, "text", ({ text }) => element("pre", {}, text));
}
