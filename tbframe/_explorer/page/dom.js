// Small builders of elements. Users' text enters the page only as text nodes and properties.

/**
 * @template {string} Selector
 * @typedef {Selector extends `${infer Tag}.${string}`
 *   ? ElementOf<Tag>
 *   : HTMLElementTagNameMap[Selector & keyof HTMLElementTagNameMap]} ElementOf
 */

/**
 * An element such as "div" or "div.card", whose classes get our prefix.
 * @template {string} Selector
 * @param {Selector} selector
 * @param {Partial<ElementOf<Selector>>} properties
 * @param {(Node | string | null)[]} children
 */
export function element(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes.map((name) => `tbframe-${name}`));
  node.append(...children.filter((child) => child !== null));
  return /** @type {ElementOf<Selector>} */ (node);
}

/**
 * @param {string} text
 * @param {string} title
 * @param {() => void} onclick
 */
export function button(text, title, onclick) {
  return element("button", { type: "button", title, onclick }, text);
}

/**
 * A button that shows a sign, and that a screen reader knows by its title.
 * @param {string} sign
 * @param {string} title
 * @param {() => void} onclick
 */
export function iconButton(sign, title, onclick) {
  return Object.assign(button(sign, title, onclick), { ariaLabel: title });
}

/** @param {string | null} colour */
export function swatch(colour) {
  const node = element("span.swatch");
  node.style.background = colour ?? "transparent";
  return node;
}

/**
 * A name that loses its start, not its end, where there is no room for it. A long one also keeps its
 * last number, as in "encoder.block.7.attention.query.weight".
 * @param {string} name
 */
export function keepingEnd(name) {
  const pieces = /^(.{12,}\d)(\D{12,})$/.exec(name)?.slice(1) ?? [name];
  const spans = pieces.map((piece) => element("span", {}, element("bdi", {}, piece)));
  return element("span.keep-end", { title: name }, ...spans);
}

/**
 * A name that wraps after its separators, rather than within a word or a number.
 * @param {string} name
 */
export function wrapping(name) {
  const pieces = name.split(/(?<=[,;/_])/).flatMap((piece) => [piece, element("wbr")]);
  return element("span.wrapping", {}, ...pieces);
}

/**
 * @param {string} name
 * @param {Blob} blob
 */
export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name.replace(/[^\p{L}\p{N}.+=-]+/gu, "_") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * Returns a function that tells whether its arguments differ from those of its last call.
 * @returns {(...values: unknown[]) => boolean}
 */
export function changeDetector() {
  /** @type {unknown[] | undefined} */
  let last;
  return (...values) => {
    const differs =
      values.length !== last?.length || values.some((value, at) => value !== last?.[at]);
    last = values;
    return differs;
  };
}
