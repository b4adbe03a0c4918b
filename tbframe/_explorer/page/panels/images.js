// Each run's images at a step. A click opens one at full size.

import { button, element } from "../dom.js";
import { gallery } from "./gallery.js";

/** In pixels. A smaller image is opened at a whole multiple of its size. */
const SMALLEST_OPENED = 512;

export function imagesPanel(page) {
  return gallery(page, "images", ({ bytes, type }, src, caption) => {
    const image = element("img", { src, alt: caption });
    // Blurring helps an image that is shrunk, and harms one that is enlarged.
    const isEnlarged = () => image.naturalWidth < image.width && image.naturalHeight < image.height;
    image.onload = () => image.classList.toggle("tbframe-pixels", isEnlarged());
    const onclick = () => open(page.root, new Blob([bytes], { type }), image, caption);
    return element("button", { type: "button", title: "Open at full size", onclick }, image);
  });
}

function open(root, blob, { naturalWidth: width, naturalHeight: height }, caption) {
  const scale = Math.max(Math.floor(SMALLEST_OPENED / Math.max(width, height)), 1);
  const image = element("img.pixels", {
    src: URL.createObjectURL(blob),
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
  dialog.onclose = () => {
    URL.revokeObjectURL(image.src);
    dialog.remove();
  };
  root.append(dialog);
  dialog.showModal();
}
