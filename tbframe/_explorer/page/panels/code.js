// The Python that reproduces the view.

import { button, element } from "../dom.js";
import { addPanel } from "../panels.js";

addPanel("code", "Code", codePanel);

/** @param {Page} page */
function codePanel({ store }) {
  const code = element("pre.scroller.code");
  const copy = button("Copy", "Copy the code", () => {
    getSelection()?.selectAllChildren(code);
    navigator.clipboard?.writeText(code.textContent); // There is none on a page served by http.
  });
  return {
    node: element("div.panel", {}, element("div.bar", {}, copy), code),
    update() {
      const text = store.contents.code?.code ?? "";
      if (code.textContent !== text) code.textContent = text;
    },
  };
}
