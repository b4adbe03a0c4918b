// The page as a file of its own. report.py writes the data into it.

import { mount } from "./app.js";
import { PARTS, Store } from "./store.js";
import { unpack } from "./wire.js";

export async function render({ data, el }) {
  const zipped = Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  const parts = unpack(new DataView(await new Response(stream).arrayBuffer()));
  const store = new Store();
  PARTS.forEach((name) => store.receive(name, parts[name]));
  mount(el, store);
}
