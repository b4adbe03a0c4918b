// The explorer's charts. plotly.js comes in a widget of its own, which may load later than this.

const CONFIG = { displayModeBar: false, showTips: false, typesetMath: false, doubleClick: false };
const MOST_IN_LEGEND = 24;
const SETTLING_MS = 400;

function child(parent, className) {
  return parent.appendChild(Object.assign(document.createElement("div"), { className }));
}

function numbers(view) {
  const bytes = view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
  return Array.from(new Float64Array(bytes), (number) => (Number.isFinite(number) ? number : null));
}

function points({ x, y }) {
  return { x: numbers(x), y: numbers(y) };
}

// Plotly reads labels as HTML with templates in it, and does not wrap them.
function literal(text) {
  const lines = text.match(/.{1,48}$|.{24,47}[/_, -]|.{48}/gu) ?? [];
  return lines.map((line) => line.replace(/[&<>%$]/g, (c) => `&#${c.charCodeAt(0)};`)).join("<br>");
}

// The stretches of a line between its gaps, as lists of [x, y].
function stretches({ x, y }) {
  const all = [[]];
  y.forEach((value, i) => (value === null ? all.push([]) : all.at(-1).push([x[i], value])));
  return all.filter((stretch) => stretch.length);
}

function fromPairs(pairs) {
  return { x: pairs.map((pair) => pair[0]), y: pairs.map((pair) => pair[1]) };
}

function tracesOf(line, width, xName) {
  const color = line.colour;
  const quiet = { mode: "lines", hoverinfo: "skip" };
  const name = literal(line.name);
  const hover = (what) => ({
    hovertemplate: `${name}<br>${what} at ${xName} %{x:,.12~r}<extra></extra>`,
    hoverlabel: { bordercolor: color },
  });
  const value = hover("<b>%{y:.5~g}</b>");
  const [behind, main] = [[], points(line)];
  if (line.low) {
    const highs = stretches(points(line.high));
    const outline = stretches(points(line.low)).flatMap((low, i) => [
      ...low, ...(highs[i] ?? []).reverse(), [null, null],
    ]);
    const fill = { fill: "toself", fillcolor: color, opacity: 0.18, line: { width: 0 } };
    behind.push({ ...fromPairs(outline), ...quiet, ...fill });
  }
  if (line.raw) {
    behind.push({ ...points(line.raw), ...quiet, opacity: 0.2, line: { color, width: 1 } });
  }
  const front = [{ ...main, ...value, name, mode: "lines", line: { color, width } }];
  // A point with no neighbour makes no line, so it needs a dot.
  const alone = stretches(main).filter((stretch) => stretch.length === 1).flat();
  if (alone.length) {
    front.push({ ...fromPairs(alone), ...value, mode: "markers", marker: { color, size: 6 } });
  }
  if (line.crosses) {
    const marker = { color, symbol: "x", size: 10 };
    front.push({ ...points(line.crosses), ...hover("NaN or infinite"), mode: "markers", marker });
  }
  return { behind, front };
}

function layoutOf(drawing, plot) {
  const style = getComputedStyle(plot);
  const axis = { gridcolor: "rgba(128,128,128,0.2)", zeroline: false, automargin: true };
  const font = { color: style.color, family: style.fontFamily, size: 11 };
  const range = drawing.x_range ? { range: [...drawing.x_range] } : { autorange: true };
  const title = { text: drawing.x === "step" ? "step" : `${drawing.x} (s)`, standoff: 4 };
  const scale = drawing.logy ? { type: "log", minorloglabels: "complete", nticks: 5 } : { type: "linear" };
  return {
    width: plot.clientWidth,
    height: plot.clientHeight,
    margin: { l: 44, r: 10, t: 4, b: 36 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font,
    showlegend: false,
    hovermode: "closest",
    hoverlabel: { font, bgcolor: style.getPropertyValue("--tbframe-paper"), align: "left" },
    xaxis: { ...axis, ...range, title, type: "linear" },
    // A zoom along y stays in the page, and lasts until the next reset.
    yaxis: { ...axis, ...scale, exponentformat: "e", uirevision: `${drawing.logy}${plot.resets}` },
  };
}

// Live rewrites the pickers' lines, and a browser then scrolls a list back to its first selection.
function holdScroll(list) {
  let [top, length, rewritten] = [list.scrollTop, list.length, -Infinity];
  const hold = () => {
    if (performance.now() - rewritten < SETTLING_MS) list.scrollTop = top;
    else top = list.scrollTop;
  };
  list.addEventListener("scroll", hold);
  list.addEventListener("wheel", () => (rewritten = -Infinity), { passive: true });
  new MutationObserver(() => {
    if (list.length >= length) rewritten = performance.now();
    length = list.length;
    hold();
  }).observe(list, { childList: true });
  list.dataset.held = "";
}

function render({ model, el }) {
  const legend = child(el, "tbframe-legend");
  const grid = child(el, "tbframe-grid");
  const note = child(el, "tbframe-note");
  const plots = new Map();
  let frame = null;

  function zoom(range) {
    model.set("x_range", range);
    model.save_changes();
  }

  function plotFor(tag) {
    if (!plots.has(tag)) {
      const card = child(grid, "tbframe-chart");
      Object.assign(child(card, "tbframe-title"), { textContent: tag, title: tag });
      plots.set(tag, Object.assign(child(card, "tbframe-plot"), { resets: 0 }));
    }
    return plots.get(tag);
  }

  function listen(plot) {
    plot.on("plotly_relayout", (change) => {
      if (Object.keys(change).some((key) => key.startsWith("xaxis.range"))) {
        zoom([...plot.layout.xaxis.range].sort((a, b) => a - b));
      }
    });
    plot.on("plotly_doubleclick", () => {
      plots.forEach((each) => (each.resets += 1));
      zoom(null);
      drawSoon();
    });
  }

  function drawLegend(entries) {
    legend.replaceChildren();
    for (const { label, colour } of entries.slice(0, MOST_IN_LEGEND)) {
      const entry = Object.assign(child(legend, ""), { textContent: label, title: label });
      entry.style.setProperty("--tbframe-colour", colour);
    }
    const rest = entries.length - MOST_IN_LEGEND;
    if (rest > 0) child(legend, "").textContent = `and ${rest} more: hover over a line`;
  }

  function draw() {
    frame = null;
    // Redrawing would cancel the zoom box that the user is dragging.
    if (grid.querySelector(".zoombox")) return drawSoon();
    const explorer = el.closest(".tbframe-explorer");
    explorer?.querySelectorAll("[multiple]:not([data-held])").forEach(holdScroll);
    const drawing = model.get("drawing");
    const charts = drawing.charts ?? [];
    drawLegend(drawing.legend ?? []);
    note.textContent = (drawing.remarks ?? []).join(" ");
    for (const [tag, plot] of plots) {
      if (charts.some((chart) => chart.tag === tag)) continue;
      window.tbframePlotly?.purge(plot);
      plot.parentNode.remove();
      plots.delete(tag);
    }
    grid.dataset.count = charts.length;
    charts.forEach(({ tag }, index) => {
      const card = plotFor(tag).parentNode;
      if (grid.children[index] !== card) grid.insertBefore(card, grid.children[index]);
    });
    if (!grid.clientWidth || !window.tbframePlotly) return;
    for (const { tag, lines } of charts) {
      const plot = plots.get(tag);
      const all = lines.map((line) => tracesOf(line, lines.length > 20 ? 1 : 1.6, drawing.x));
      const traces = [...all.flatMap((t) => t.behind), ...all.flatMap((t) => t.front)];
      const isNew = !plot.on;
      window.tbframePlotly.react(plot, traces, layoutOf(drawing, plot), CONFIG);
      if (isNew) listen(plot);
    }
  }

  function drawSoon() {
    frame ??= requestAnimationFrame(draw);
  }

  let width = 0;
  const sizes = new ResizeObserver(() => {
    if (width !== grid.clientWidth) drawSoon();
    width = grid.clientWidth;
  });
  sizes.observe(grid);
  // Notebooks name their theme in an attribute of the body.
  const themes = new MutationObserver(drawSoon);
  themes.observe(document.body, { attributeFilter: ["data-jp-theme-name", "data-vscode-theme-id"] });
  window.addEventListener("tbframe-plotly", drawSoon);
  model.on("change:drawing", drawSoon);
  drawSoon();

  return () => {
    cancelAnimationFrame(frame);
    window.removeEventListener("tbframe-plotly", drawSoon);
    sizes.disconnect();
    themes.disconnect();
    plots.forEach((plot) => window.tbframePlotly?.purge(plot));
  };
}

export default { render };
