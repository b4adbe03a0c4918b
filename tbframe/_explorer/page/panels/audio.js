// Each run's audio clips at a step.

import { element } from "../dom.js";
import { gallery } from "./gallery.js";

export function audioPanel(page) {
  return gallery(page, "audio", (_, src, caption) =>
    element("audio", { src, controls: true, ariaLabel: caption }),
  );
}
