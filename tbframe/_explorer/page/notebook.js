// The page as an anywidget. hosts/notebook.py is the other end.

import { mount } from "./app.js";
import { PARTS, Store } from "./store.js";
import { unpack } from "./wire.js";

/** How long changes are gathered into one message: briefly, unless the last is unanswered. */
const GATHER_MS = { idle: 30, busy: 700 };
/** Drawing the picture for a saved notebook holds the kernel up, so it waits for a pause. */
const PICTURE_DELAY_MS = { still: 4000, live: 30_000 };
const HEARTBEAT_GRACE_MS = 2000;

class Kernel {
  #model;
  #store;
  /** Tells this page's messages from those of another that shows the same explorer. */
  #page = Math.random().toString(36).slice(2);
  #sent = 0;
  #answered = 0;
  #unsent = {};
  /** By setting: the number of the message that has its latest change. */
  #carriers = new Map();
  #replies = new Map();
  #lastHeard = Date.now();
  #timers = {};

  constructor(model, store) {
    this.#model = model;
    this.#store = store;
    for (const name of PARTS) {
      this.#receive(name);
      model.on(`change:_${name}`, () => this.#receive(name));
    }
    model.on("msg:custom", ({ page, number }, [reply] = []) => {
      this.#lastHeard = Date.now();
      if (page !== this.#page) return;
      this.#replies.get(number)?.(unpack(reply));
      this.#replies.delete(number);
    });
    this.#watchHeartbeat();
  }

  change(changes) {
    Object.assign(this.#unsent, changes);
    const delay = this.#answered < this.#sent ? GATHER_MS.busy : GATHER_MS.idle;
    this.#after("send", delay, () => this.#flush());
  }

  /** Resolves to the lines of these tags with all their points. */
  wholeLines(tags) {
    const number = this.#send({ request: "lines", tags });
    return new Promise((resolve) => this.#replies.set(number, resolve));
  }

  close() {
    Object.values(this.#timers).forEach(clearTimeout);
  }

  #receive(name) {
    const part = unpack(this.#model.get(`_${name}`));
    this.#store.receive(name, part);
    if (name === "settings") this.#settle(part.answered[this.#page] ?? 0);
    if (name === "content") {
      const delay = this.#store.confirmed.live ? PICTURE_DELAY_MS.live : PICTURE_DELAY_MS.still;
      this.#after("picture", delay, () => this.#whenIdle({ request: "picture" }));
    }
  }

  #settle(answered) {
    const isNews = answered > this.#answered;
    this.#answered = answered;
    const isDone = (name) => this.#carriers.get(name) <= answered && !(name in this.#unsent);
    this.#store.settle([...this.#carriers.keys()].filter(isDone));
    if (isNews && answered === this.#sent) this.#flush();
  }

  #flush() {
    const changes = this.#unsent;
    if (!Object.keys(changes).length) return;
    this.#unsent = {};
    const number = this.#send({ request: "change", changes });
    Object.keys(changes).forEach((name) => this.#carriers.set(name, number));
    clearTimeout(this.#timers.picture);
    this.#timers.picture = null;
    this.#after("picture", PICTURE_DELAY_MS.still, () => this.#whenIdle({ request: "picture" }));
  }

  /** Colab does not show what a thread sends. Where the live thread is not heard, ask instead. */
  #watchHeartbeat() {
    const { live, interval } = this.#store.confirmed;
    const isSilent = Date.now() - this.#lastHeard > 1000 * interval + HEARTBEAT_GRACE_MS;
    if (!live) this.#lastHeard = Date.now();
    else if (isSilent) this.#whenIdle({ request: "resend" });
    this.#after("heartbeat", Math.max(1000 * interval, 500), () => this.#watchHeartbeat());
  }

  /** Send unless a message is unanswered, so that none pile up behind a cell that trains. */
  #whenIdle(message) {
    if (this.#answered === this.#sent) this.#send(message);
    else if (message.request === "picture") {
      this.#after("picture", PICTURE_DELAY_MS.still, () => this.#whenIdle(message));
    }
  }

  #send(message) {
    this.#sent += 1;
    // As text, which gets a name that is not valid Unicode through the server unchanged.
    this.#model.send({
      json: JSON.stringify({ ...message, page: this.#page, number: this.#sent }),
    });
    return this.#sent;
  }

  /** Start a timer, unless the one of this name is running. */
  #after(name, delay, action) {
    this.#timers[name] ??= setTimeout(() => {
      this.#timers[name] = null;
      action();
    }, delay);
  }
}

export function render({ model, el }) {
  const store = new Store();
  store.kernel = new Kernel(model, store);
  const unmount = mount(el, store);
  // The picture is for a saved notebook. This rule hides it for as long as the widget is shown.
  const hidePicture = `.tbframe-picture-${store.confirmed.id} { display: none !important }`;
  el.append(Object.assign(document.createElement("style"), { textContent: hidePicture }));
  return () => {
    store.kernel.close();
    unmount();
  };
}
