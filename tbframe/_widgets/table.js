// The summary table. Users' text enters the page through textContent alone.

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function render({ model, el }) {
  const scroller = add(el, "div", { className: "tbframe-table" });
  const note = add(el, "div", { className: "tbframe-note" });

  function draw() {
    const { columns = [], colours = [], remarks = [] } = model.get("cells");
    const [sorted, falling] = model.get("order");
    const focused = scroller.querySelector("button:focus")?.value;
    const table = document.createElement("table");
    const head = table.createTHead().insertRow();
    for (const { key, title } of columns) {
      const heading = add(head, "th");
      if (key === sorted) heading.setAttribute("aria-sort", falling ? "descending" : "ascending");
      add(heading, "button", { textContent: title, value: key }).onclick = () => {
        model.set("order", [key, key === sorted && !falling]);
        model.save_changes();
      };
    }
    const body = table.createTBody();
    colours.forEach((colour, index) => {
      const row = body.insertRow();
      for (const { texts } of columns) row.insertCell().textContent = texts[index];
      row.firstChild.style.borderLeftColor = colour;
    });
    scroller.replaceChildren(table);
    [...head.querySelectorAll("button")].find((button) => button.value === focused)?.focus();
    note.textContent = remarks.join(" ");
  }

  model.on("change:cells", draw);
  model.on("change:order", draw);
  draw();
}

export default { render };
