// Each run's audio clips at a step.

import { element } from "../dom.js";
import { addPanel } from "../panels.js";
import { gallery } from "./gallery.js";

addPanel("audio", "Audio", audioPanel);

/** @param {Page} page */
function audioPanel(page) {
  return gallery(page, "audio", (_, src, caption) =>
    element("audio", { src, controls: true, ariaLabel: caption }),
  );
}
