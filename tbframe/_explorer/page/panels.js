// The panels that there are. bundle.py takes in every file of panels/, and each adds its own.

/** @type {Map<string, { title: string, make: (page: Page) => Component }>} */
export const PANELS = new Map();

/**
 * @param {string} name That of its Python file, which makes `store.contents[name]`.
 * @param {string} title
 * @param {(page: Page) => Component} make
 */
export function addPanel(name, title, make) {
  PANELS.set(name, { title, make });
}
