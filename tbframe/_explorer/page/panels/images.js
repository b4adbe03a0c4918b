// Each run's images at a step. A click opens one at full size.

import { button, element } from "../dom.js";
import { addPanel } from "../panels.js";
import { gallery } from "./gallery.js";

/** In pixels. A smaller image is opened at a whole multiple of its size. */
const SMALLEST_OPENED = 512;

addPanel("images", "Images", imagesPanel);

/** @param {Page} page */
function imagesPanel(page) {
  return gallery(page, "images", (_, src, caption) => {
    const image = element("img", { src, alt: caption });
    // Blurring helps an image that is shrunk, and harms one that is enlarged.
    const isEnlarged = () => image.naturalWidth < image.width && image.naturalHeight < image.height;
    image.onload = () => image.classList.toggle("tbframe-pixels", isEnlarged());
    const onclick = () => enlarge(page.root, image);
    return element("button", { type: "button", title: "Open at full size", onclick }, image);
  });
}

/**
 * @param {HTMLElement} root
 * @param {HTMLImageElement} thumbnail
 */
function enlarge(root, { src, alt: caption, naturalWidth: width, naturalHeight: height }) {
  const scale = Math.max(Math.floor(SMALLEST_OPENED / Math.max(width, height)), 1);
  const image = element("img.pixels", {
    src,
    alt: caption,
    width: scale * width,
  });
  const text = `${caption}, ${width} × ${height}${scale > 1 ? `, enlarged ${scale} times` : ""}`;
  const heading = element(
    "div.heading",
    {},
    text,
    button("Close", "", () => dialog.close()),
  );
  const dialog = element("dialog", { onclick: () => dialog.close() }, heading, image);
  dialog.onclose = () => dialog.remove();
  root.append(dialog);
  dialog.showModal();
}
