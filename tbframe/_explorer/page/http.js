// The page as `tbframe serve` gives it. hosts/http.py is the other end.

import { mount } from "./app.js";
import { Store } from "./store.js";
import { unpack } from "./wire.js";

/** How long changes are gathered into one message. */
const GATHER_MS = 30;
const RETRY_MS = 2000;
/** Browsers refuse a page that changes its URL much more often. */
const URL_MS = 350;
const NOT_IN_URL = ["in_view", "reload"];
const SESSION_ENDED = 410;

/** The settings that the user has changed, kept after the # of the URL as JSON by name. */
class Address {
  /** @type {Record<string, unknown>} */
  view = {};
  #isWaiting = false;

  constructor() {
    for (const [name, text] of new URLSearchParams(location.hash.slice(1))) {
      try {
        this.view[name] = JSON.parse(text);
      } catch {
        this.view[name] = text; // As someone would type it: #panel=table
      }
    }
    addEventListener("hashchange", () => location.reload());
  }

  /** @param {object} settings */
  keep(settings) {
    Object.assign(this.view, settings);
    for (const name of NOT_IN_URL) delete this.view[name];
    this.#write();
  }

  #write() {
    const pairs = Object.entries(this.view).map(([name, value]) => [name, JSON.stringify(value)]);
    const fragment = new URLSearchParams(pairs).toString();
    if (this.#isWaiting || fragment === location.hash.slice(1)) return;
    history.replaceState(null, "", `#${fragment}`);
    this.#isWaiting = true;
    setTimeout(() => {
      this.#isWaiting = false;
      this.#write();
    }, URL_MS);
  }
}

/** @implements {Kernel} */
class Server {
  #store;
  #address = new Address();
  /** @type {string | null} The name of this page's session, while it has one. */
  #tab = null;
  /** @type {Partial<Settings>} */
  #unsent = {};
  /** @type {Promise<unknown>} One message is under way at a time. */
  #queue = Promise.resolve();
  #timer = 0;

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
    document.addEventListener("visibilitychange", () => document.hidden || this.#after(0));
  }

  /** @param {Partial<Settings>} changes */
  change(changes) {
    if (!Object.keys(this.#unsent).length) this.#after(GATHER_MS);
    Object.assign(this.#unsent, changes);
    this.#address.keep(changes);
  }

  /** @param {string[]} tags */
  wholeLines(tags) {
    return this.exchange(tags);
  }

  /**
   * Send the changes, if there are any, and take in the answer. Resolves to the lines asked for.
   * @param {string[] | null} lines
   * @returns {Promise<any>}
   */
  exchange(lines = null) {
    const turn = this.#queue.then(async () => {
      const began = Date.now();
      try {
        const answer = await this.#ask(lines);
        this.#store.lose("");
        // Slow logs are looked at less often, so that the server is mostly free.
        this.#poll(Math.max(1000 * this.#store.confirmed.interval, Date.now() - began));
        return answer;
      } catch (error) {
        this.#tab = null; // An answer may have been lost, so begin again from the URL.
        const silent = "tbframe serve does not answer, so nothing here is updated. Trying again…";
        this.#store.lose(error instanceof TypeError ? silent : String(error));
        this.#after(RETRY_MS);
        throw error;
      }
    });
    this.#queue = turn.catch(() => {});
    return turn;
  }

  /**
   * @param {string[] | null} lines
   * @returns {Promise<unknown>}
   */
  async #ask(lines) {
    const store = this.#store;
    const whole = { ...this.#address.view, in_view: store.settings?.in_view ?? [] };
    const changes = this.#tab ? this.#unsent : { ...whole, ...this.#unsent };
    this.#unsent = {};
    const body = JSON.stringify({ tab: this.#tab, changes, lines });
    const response = await fetch(location.href, { method: "POST", body });
    if (response.status === SESSION_ENDED) {
      this.#tab = null;
      this.#unsent = { ...changes, ...this.#unsent };
      return this.#ask(lines);
    }
    if (!response.ok) throw new Error(await response.text());
    const answer = unpack(new DataView(await response.arrayBuffer()));
    const isNew = this.#tab === null;
    this.#tab = answer.tab;
    for (const [name, part] of Object.entries(answer.parts)) store.receive(name, unpack(part));
    const answered = Object.keys(isNew ? { ...changes, reload: true } : changes);
    store.settle(answered.filter((name) => !(name in this.#unsent)));
    if (!isNew && answered.length) this.#keepConsequences();
    return answer.lines;
  }

  /** One change can bring others, as a new x axis ends the zoom. */
  #keepConsequences() {
    const { confirmed, selection } = this.#store;
    const now = { ...confirmed, runs: selection.runs, tags: selection.tags, ...this.#unsent };
    const { view } = this.#address;
    this.#address.keep(Object.fromEntries(Object.entries(now).filter(([name]) => name in view)));
  }

  /**
   * Also while Live is off, which tells the server that this page is still there.
   * @param {number} delay
   */
  #poll(delay) {
    if (Object.keys(this.#unsent).length) this.#after(GATHER_MS);
    else if (!document.hidden) this.#after(delay);
  }

  /** @param {number} delay */
  #after(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.exchange().catch(() => {}), delay);
  }
}

/** @param {{ el: HTMLElement }} options */
export function render({ el }) {
  const store = new Store();
  const server = new Server(store);
  store.kernel = server;
  const waiting = el.appendChild(document.createElement("p"));
  waiting.textContent = "Reading the logs…";
  store.addEventListener(
    "change",
    () => {
      waiting.remove();
      mount(el, store);
    },
    { once: true },
  );
  server.exchange().catch(() => (waiting.textContent = store.lost));
}
