// Labelled inputs that show a value, as a rule one of the store's settings, and change it.

import { changeDetector, element } from "./dom.js";

/** @import { Store } from "./store.js" */

/**
 * A row of components.
 * @param {Component[]} components
 * @returns {Component}
 */
export function bar(...components) {
  return {
    node: element("div.bar", {}, ...components.map((component) => component.node)),
    update: () => components.forEach((component) => component.update()),
  };
}

/**
 * The component, hidden unless a condition holds.
 * @param {() => unknown} condition
 * @param {Component} component
 * @returns {Component}
 */
export function shownIf(condition, component) {
  return {
    node: component.node,
    update() {
      component.node.hidden = !condition();
      if (!component.node.hidden) component.update();
    },
  };
}

/**
 * Ties a control to a setting. `alongside` holds other settings that change with it.
 * @template {keyof Settings} Name
 * @param {Store} store
 * @param {Name} name
 * @param {Partial<Settings>} alongside
 * @returns {Binding<Settings[Name]>}
 */
export function setting(store, name, alongside = {}) {
  return {
    get: () => store.settings[name],
    set: (value) => store.set({ [name]: value, ...alongside }),
    isWaiting: () => store.waitingFor.includes(name),
  };
}

/**
 * @param {string} text
 * @param {string} title
 * @param {Binding<boolean>} binding
 */
export function checkbox(text, title, binding) {
  const input = element("input", { type: "checkbox", onchange: () => binding.set(input.checked) });
  return control(element("label", { title }, input, text), binding, (value) => {
    input.checked = value;
  });
}

/**
 * `choices` returns pairs of a value and its text.
 * @template T
 * @param {string} text
 * @param {() => [T, string][]} choices
 * @param {Binding<T>} binding
 */
export function dropdown(text, choices, binding) {
  const select = element("select", { ariaLabel: text });
  const choicesChanged = changeDetector();
  /** @type {T[]} */
  let values = [];
  select.onchange = () => binding.set(values[select.selectedIndex]);
  return control(element("label", {}, text, select), binding, (value) => {
    const pairs = choices();
    // Rewriting the options would close the list under a user who is choosing.
    if (choicesChanged(...pairs.flat())) {
      values = pairs.map(([each]) => each);
      select.replaceChildren(...pairs.map(([, label]) => new Option(label)));
    }
    if (select.selectedIndex !== values.indexOf(value))
      select.selectedIndex = values.indexOf(value);
    select.title = select.value; // It may be cut short.
  });
}

/**
 * The choices of a dropdown whose values are their own texts.
 * @param {string[]} names
 * @returns {[string, string][]}
 */
export function asChoices(names) {
  return names.map((name) => [name, name]);
}

/**
 * A dropdown with room for long tags, which tend to differ only at their ends.
 * @param {Component} component
 */
export function wide(component) {
  component.node.classList.add("tbframe-wide");
  return component;
}

/**
 * @param {string} placeholder
 * @param {Binding<string>} binding
 */
export function searchBox(placeholder, binding) {
  const input = element("input.search", { type: "search", placeholder, spellcheck: false });
  input.oninput = () => binding.set(input.value);
  return control(input, binding, (value) => {
    if (input.value !== value) input.value = value;
  });
}

/**
 * `scale` returns the slider's `max` and `step`, and the `readout` beside it.
 * @param {string} text
 * @param {() => { max: number, step: number, readout: string }} scale
 * @param {Binding<number>} binding
 */
export function slider(text, scale, binding) {
  const input = element("input", { type: "range", min: "0", ariaLabel: text });
  const output = element("output");
  input.oninput = () => binding.set(input.valueAsNumber);
  return control(element("label.slider", {}, text, input, output), binding, (value) => {
    const { max, step, readout } = scale();
    Object.assign(input, { max, step, value, disabled: max === 0 });
    output.value = readout;
  });
}

/**
 * @template T
 * @param {HTMLElement} node
 * @param {Binding<T>} binding
 * @param {(value: T) => void} show
 * @returns {Component}
 */
function control(node, binding, show) {
  return {
    node,
    update() {
      show(binding.get());
      node.classList.toggle("tbframe-waiting", binding.isWaiting?.() ?? false);
    },
  };
}
