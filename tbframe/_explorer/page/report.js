// The page as a file of its own. hosts/file.py writes the data into it.

import { mount } from "./app.js";
import { PARTS, Store } from "./store.js";
import { unpack } from "./wire.js";

/** @param {{ data: string, el: HTMLElement }} options */
export async function render({ data, el }) {
  const text = atob(data);
  const zipped = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) zipped[at] = text.charCodeAt(at);
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  const parts = unpack(new DataView(await new Response(stream).arrayBuffer()));
  const store = new Store();
  PARTS.forEach((name) => store.receive(name, parts[name]));
  mount(el, store);
}
