// The explorer's layout: the lists on the left, and on the right the tabs, notices and a panel.

import { Tooltip } from "./chart/tooltip.js";
import { checkbox, setting, shownIf } from "./controls.js";
import { button, changeDetector, element } from "./dom.js";
import { notices } from "./notices.js";
import { PANELS } from "./panels.js";
import { runList } from "./sidebar/runs.js";
import { tagList } from "./sidebar/tags.js";

/** @import { Store } from "./store.js" */

/**
 * Show the store in an element. Returns the function that ends this.
 * @param {HTMLElement} parent
 * @param {Store} store
 */
export function mount(parent, store) {
  const root = element("div.explorer");
  // A notebook would otherwise take keys for its shortcuts, and dollar signs for mathematics.
  root.addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement) target.dataset.lmSuppressShortcuts = "";
  });
  root.addEventListener("keydown", (event) => event.stopPropagation());
  root.classList.add("tex2jax_ignore", "mathjax_ignore");

  const ending = new AbortController();
  const page = { store, root, tooltip: new Tooltip(root), theme: "", signal: ending.signal };
  const side = [runList(page), shownIf(() => store.catalog.tags.length, tagList(page))];
  const panel = openPanel(page);
  const main = [header(store), notices(store), panel];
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
  sizes.observe(panel.node);
  themes.observe(document.body, { attributes: true });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh, ending);
  parent.append(root);
  return () => {
    ending.abort();
    sizes.disconnect();
    themes.disconnect();
  };
}

/** @param {Store} store */
function header(store) {
  const tabList = element("div.tabs", { role: "tablist" });
  const tabsChanged = changeDetector();
  const tabs = new Map(
    Array.from(PANELS, ([name, { title }]) => {
      const tab = button(title, "", () => store.set({ panel: name }));
      return [name, Object.assign(tab, { role: "tab" })];
    }),
  );
  const busy = element("span.busy", { role: "status" }, "Waiting for Python…");
  busy.title = "Python is busy. Your changes are kept, and it takes them up as soon as it is free.";
  const reload = button("Reload", "Look at the logs once", () => store.set({ reload: true }));
  const hasFiles = () => store.catalog.has_files && !store.lost;
  const actions = [
    shownIf(() => store.waitingFor.length && !store.lost, { node: busy, update() {} }),
    shownIf(hasFiles, {
      node: reload,
      update: () => (reload.disabled = store.isPending("reload")),
    }),
    shownIf(hasFiles, checkbox("Live", "Follow the logs as they grow", setting(store, "live"))),
  ];
  return {
    node: element("div.header", {}, tabList, ...actions.map((action) => action.node)),
    update() {
      const { panels } = store.catalog;
      if (tabsChanged(...panels))
        tabList.replaceChildren(...panels.flatMap((name) => tabs.get(name) ?? []));
      for (const [name, tab] of tabs) tab.ariaSelected = String(store.settings.panel === name);
      for (const action of actions) action.update();
    },
  };
}

/**
 * Makes each panel when it is first opened, and keeps it.
 * @param {Page} page
 */
function openPanel(page) {
  const node = element("div.panels");
  /** @type {Map<string, Component>} */
  const panels = new Map();
  return {
    node,
    update() {
      const name = page.store.settings.panel;
      const kind = PANELS.get(name);
      if (kind && !panels.has(name)) {
        const panel = kind.make(page);
        Object.assign(panel.node, { role: "tabpanel", ariaLabel: kind.title });
        panels.set(name, panel);
        node.append(panel.node);
      }
      for (const [each, panel] of panels) panel.node.hidden = each !== name;
      panels.get(name)?.update();
    },
  };
}
