// The page as an anywidget. hosts/notebook.py is the other end.

import { mount } from "./app.js";
import { PARTS, Store } from "./store.js";
import { unpack } from "./wire.js";

/**
 * What is used of anywidget's model. Its manager has a `kernel` in Jupyter's own front ends, and a
 * `context`, which holds the notebook, in JupyterLab and Notebook 7.
 * @typedef {object} Model
 * @property {(name: string) => DataView} get
 * @property {(event: string, listener: (...values: any[]) => void) => void} on
 * @property {(content: object) => void} send
 * @property {{ kernel?: any, context?: any }} [widget_manager]
 */

/** How long changes are gathered into one message: briefly, unless the last is unanswered. */
const GATHER_MS = { idle: 30, busy: 700 };
/** Drawing the picture for a saved notebook holds the kernel up, so it waits for a pause. */
const PICTURE_DELAY_MS = 1500;
const WATCH_MS = 500;
/** How late the live thread may be before it is asked after, and before it is reported. */
const GRACE_MS = { asking: 2000, reporting: 15_000 };
const STOPPED = "The kernel has stopped, so nothing here is updated. Run the cell again.";

/** @implements {Kernel} */
class NotebookKernel {
  #model;
  #store;
  /** Tells this page's messages from those of another that shows the same explorer. */
  #page = Math.random().toString(36).slice(2);
  #sent = 0;
  #answered = 0;
  #unsent = {};
  /** @type {Map<string, number>} By setting, the number of the message with its latest change. */
  #carriers = new Map();
  /** @type {Map<number, (lines: any) => void>} */
  #replies = new Map();
  #lastHeard = Date.now();
  #lastSent = Date.now();
  #hadComm = false;
  /** @type {Map<string, number>} */
  #timers = new Map();

  /**
   * @param {Model} model
   * @param {Store} store
   */
  constructor(model, store) {
    this.#model = model;
    this.#store = store;
    for (const name of PARTS) {
      this.#receive(name);
      model.on(`change:_${name}`, () => this.#receive(name));
    }
    model.on("msg:custom", ({ page, number, picture }, [reply] = []) => {
      if (picture) this.#keepPicture(picture);
      else this.#lastHeard = Date.now();
      if (page !== this.#page) return;
      this.#replies.get(number)?.(unpack(reply));
      this.#replies.delete(number);
    });
    this.#watch();
    this.#askForPicture();
  }

  /** @param {Partial<Settings>} changes */
  change(changes) {
    Object.assign(this.#unsent, changes);
    this.#after("send", this.#isIdle ? GATHER_MS.idle : GATHER_MS.busy, () => this.#flush());
  }

  /**
   * @param {string[]} tags
   * @returns {Promise<any>}
   */
  wholeLines(tags) {
    const number = this.#send({ request: "lines", tags });
    return new Promise((resolve) => this.#replies.set(number, resolve));
  }

  close() {
    this.#timers.forEach(clearTimeout);
  }

  /** Unless it is, nothing unneeded is sent, so that none piles up behind a cell that trains. */
  get #isIdle() {
    return this.#answered === this.#sent;
  }

  /** @param {string} name */
  #receive(name) {
    const part = unpack(this.#model.get(`_${name}`));
    this.#store.receive(name, part);
    if (name === "settings") this.#settle(part.answered[this.#page] ?? 0);
  }

  /** @param {number} answered */
  #settle(answered) {
    const isNews = answered > this.#answered;
    this.#answered = answered;
    const done = [...this.#carriers].filter(
      ([name, at]) => at <= answered && !(name in this.#unsent),
    );
    this.#store.settle(done.map(([name]) => name));
    if (isNews && this.#isIdle) this.#flush();
  }

  #flush() {
    const changes = this.#unsent;
    if (!Object.keys(changes).length) return;
    this.#unsent = {};
    const number = this.#send({ request: "change", changes });
    for (const name of Object.keys(changes)) this.#carriers.set(name, number);
    this.#askForPicture();
  }

  #askForPicture() {
    clearTimeout(this.#timers.get("picture"));
    this.#timers.delete("picture");
    this.#after("picture", PICTURE_DELAY_MS, () => {
      if (this.#isIdle && !this.#store.lost) this.#send({ request: "picture" });
      else this.#askForPicture();
    });
  }

  /**
   * After a reload JupyterLab no longer knows which output the kernel's updates are for.
   * @param {string} html
   */
  #keepPicture(html) {
    const mark = `tbframe-picture-${this.#store.confirmed.id}`;
    for (const { outputs } of this.#model.widget_manager?.context?.model?.cells ?? []) {
      for (let at = 0; at < (outputs?.length ?? 0); at++) {
        const before = String(outputs.get(at).data["text/html"]);
        if (before === html || !before.includes(mark)) continue;
        const output = outputs.get(at).toJSON();
        outputs.set(at, { ...output, data: { ...output.data, "text/html": html } });
      }
    }
  }

  #watch() {
    const { live, interval } = this.#store.confirmed;
    if (!live) this.#lastHeard = Date.now();
    const late = Date.now() - this.#lastHeard - 1000 * interval;
    const waited = Date.now() - this.#lastSent;
    const isSilent = !this.#isIdle && Math.min(late, waited) > GRACE_MS.reporting;
    const silence = "Nothing is updated for now: the kernel is busy, or has stopped.";
    this.#store.lose(this.#connectionProblem() || (isSilent ? silence : ""));
    // Colab does not show what a thread sends. Where the live thread is not heard, ask instead.
    if (late > GRACE_MS.asking && waited > 1000 * interval && this.#isIdle && !this.#store.lost)
      this.#send({ request: "resend" });
    this.#after("watch", WATCH_MS, () => this.#watch());
  }

  #connectionProblem() {
    const { kernel, context } = this.#model.widget_manager ?? {};
    const hasComm = Boolean(kernel?.hasComm?.(this.#store.confirmed.id));
    this.#hadComm ||= hasComm;
    if (!hasComm && (this.#hadComm || context?.sessionContext)) return STOPPED;
    if (hasComm && kernel.connectionStatus !== "connected")
      return "The connection to the kernel is lost, so nothing here is updated.";
    return "";
  }

  /** @param {object} message */
  #send(message) {
    this.#sent += 1;
    if (this.#answered === this.#sent - 1) this.#lastSent = Date.now();
    // As text, which gets a name that is not valid Unicode through the server unchanged.
    const json = JSON.stringify({ ...message, page: this.#page, number: this.#sent });
    if (this.#connectionProblem() !== STOPPED) this.#model.send({ json });
    return this.#sent;
  }

  /**
   * Start a timer, unless the one of this name is running.
   * @param {string} name
   * @param {number} delay
   * @param {() => void} action
   */
  #after(name, delay, action) {
    if (this.#timers.has(name)) return;
    const act = () => {
      this.#timers.delete(name);
      action();
    };
    this.#timers.set(name, setTimeout(act, delay));
  }
}

/** @param {{ model: Model, el: HTMLElement }} widget */
export function render({ model, el }) {
  const store = new Store();
  const kernel = new NotebookKernel(model, store);
  store.kernel = kernel;
  const unmount = mount(el, store);
  // The picture is for a saved notebook. This rule hides it for as long as the widget is shown.
  const hidePicture = `.tbframe-picture-${store.confirmed.id} { display: none !important }`;
  el.append(Object.assign(document.createElement("style"), { textContent: hidePicture }));
  return () => {
    kernel.close();
    unmount();
  };
}
