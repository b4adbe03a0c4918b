// The explorer's layout: the lists on the left, and on the right the tabs, notices and a panel.

import { Tooltip } from "./chart/tooltip.js";
import { checkbox, setting, shownIf } from "./controls.js";
import { button, element } from "./dom.js";
import { notices } from "./notices.js";
import { audioPanel } from "./panels/audio.js";
import { chartsPanel } from "./panels/charts.js";
import { codePanel } from "./panels/code.js";
import { histogramsPanel } from "./panels/histograms.js";
import { imagesPanel } from "./panels/images.js";
import { prCurvesPanel } from "./panels/pr_curves.js";
import { sweepPanel } from "./panels/sweep.js";
import { tablePanel } from "./panels/table.js";
import { textPanel } from "./panels/text.js";
import { runList } from "./sidebar/runs.js";
import { tagList } from "./sidebar/tags.js";

/** By the names in panels/__init__.py: each tab's title, and the function that makes its panel. */
const PANELS = {
  charts: ["Charts", chartsPanel],
  table: ["Table", tablePanel],
  sweep: ["Sweep", sweepPanel],
  histograms: ["Histograms", histogramsPanel],
  images: ["Images", imagesPanel],
  audio: ["Audio", audioPanel],
  text: ["Text", textPanel],
  pr_curves: ["PR curves", prCurvesPanel],
  code: ["Code", codePanel],
};

/** Show the store in an element. Returns the function that ends this. */
export function mount(parent, store) {
  const root = element("div.explorer");
  // A notebook would otherwise take keys for its shortcuts, and dollar signs for mathematics.
  root.addEventListener("focusin", ({ target }) => (target.dataset.lmSuppressShortcuts = ""));
  root.addEventListener("keydown", (event) => event.stopPropagation());
  root.classList.add("tex2jax_ignore", "mathjax_ignore");

  const ending = new AbortController();
  const page = { store, root, tooltip: new Tooltip(root), theme: 0, signal: ending.signal };
  const side = [runList(page), shownIf(() => store.catalog.tags.length, tagList(page))];
  const main = [header(store), notices(store), openPanel(page)];
  root.append(
    element("div.side", {}, ...side.map((component) => component.node)),
    element("div.main", {}, ...main.map((component) => component.node)),
  );
  const update = () => {
    page.theme = getComputedStyle(root).color;
    [...side, ...main].forEach((component) => component.update());
  };
  store.addEventListener("change", update, { signal: ending.signal });

  // Canvases must be painted again for a new size or theme. Notebooks name theirs on the body.
  const refresh = () => store.changed();
  const [sizes, themes] = [new ResizeObserver(refresh), new MutationObserver(refresh)];
  sizes.observe(root.lastChild.lastChild);
  themes.observe(document.body, { attributes: true });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh, ending);
  parent.append(root);
  return () => {
    ending.abort();
    sizes.disconnect();
    themes.disconnect();
  };
}

function header(store) {
  const tabs = Object.entries(PANELS).map(([name, [title]]) => {
    const node = Object.assign(
      button(title, "", () => store.set({ panel: name })),
      { role: "tab" },
    );
    const update = () => (node.ariaSelected = store.settings.panel === name);
    return shownIf(() => store.catalog.panels.includes(name), { node, update });
  });
  const busy = element("span.busy", { role: "status" }, "Waiting for the kernel…");
  busy.title = "Python is busy. Your changes are kept, and it takes them up as soon as it is free.";
  const reload = button("Reload", "Look at the logs once", () => store.set({ reload: true }));
  const hasFiles = () => store.catalog.has_files;
  const actions = [
    shownIf(() => store.waitingFor.length, { node: busy, update() {} }),
    shownIf(hasFiles, {
      node: reload,
      update: () => (reload.disabled = store.isPending("reload")),
    }),
    shownIf(hasFiles, checkbox("Live", "Follow the logs as they grow", setting(store, "live"))),
  ];
  const tabList = element("div.tabs", { role: "tablist" }, ...tabs.map((tab) => tab.node));
  return {
    node: element("div.header", {}, tabList, ...actions.map((action) => action.node)),
    update: () => [...tabs, ...actions].forEach((component) => component.update()),
  };
}

/** Makes each panel when it is first opened, and keeps it. */
function openPanel(page) {
  const node = element("div.panels");
  const panels = new Map();
  return {
    node,
    update() {
      const name = page.store.settings.panel;
      if (!panels.has(name)) {
        const panel = PANELS[name][1](page);
        Object.assign(panel.node, { role: "tabpanel", ariaLabel: PANELS[name][0] });
        panels.set(name, panel);
        node.append(panel.node);
      }
      panels.forEach((panel, each) => (panel.node.hidden = each !== name));
      panels.get(name).update();
    },
  };
}
