// Labelled inputs that show one of the store's settings, and change it. Each is a component: an
// object with a `node`, and an `update` that makes the node agree with the store.

import { changeDetector, element } from "./dom.js";

/** A row of components. */
export function bar(...components) {
  return {
    node: element("div.bar", {}, ...components.map((component) => component.node)),
    update: () => components.forEach((component) => component.update()),
  };
}

/** The component, hidden unless a condition holds. */
export function shownIf(condition, component) {
  return {
    node: component.node,
    update() {
      component.node.hidden = !condition();
      if (!component.node.hidden) component.update();
    },
  };
}

/** Ties a control to a setting. `alongside` holds other settings that change with it. */
export function setting(store, name, alongside = {}) {
  return {
    get: () => store.settings[name],
    set: (value) => store.set({ [name]: value, ...alongside }),
    isWaiting: () => store.waitingFor.includes(name),
  };
}

export function checkbox(text, title, binding) {
  const input = element("input", { type: "checkbox", onchange: () => binding.set(input.checked) });
  return control(element("label", { title }, input, text), binding, (value) => {
    input.checked = Boolean(value);
  });
}

/** `choices` returns pairs of a value and its text. */
export function dropdown(text, choices, binding) {
  const select = element("select", { ariaLabel: text });
  const choicesChanged = changeDetector();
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

/** A dropdown with room for long tags, which tend to differ only at their ends. */
export function wide(component) {
  component.node.classList.add("tbframe-wide");
  return component;
}

export function searchBox(placeholder, binding) {
  const input = element("input.search", { type: "search", placeholder, spellcheck: false });
  input.oninput = () => binding.set(input.value);
  return control(input, binding, (value) => {
    if (input.value !== value) input.value = value;
  });
}

/** `scale` returns the slider's `max` and `step`, and the `readout` beside it. */
export function slider(text, scale, binding) {
  const input = element("input", { type: "range", min: 0, ariaLabel: text });
  const output = element("output");
  input.oninput = () => binding.set(input.valueAsNumber);
  return control(element("label.slider", {}, text, input, output), binding, (value) => {
    const { max, step, readout } = scale();
    Object.assign(input, { max, step, value, disabled: max === 0 });
    output.value = readout;
  });
}

function control(node, binding, show) {
  return {
    node,
    update() {
      show(binding.get());
      node.classList.toggle("tbframe-waiting", binding.isWaiting?.() ?? false);
    },
  };
}
