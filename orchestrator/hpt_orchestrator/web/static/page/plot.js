// Plotly, in the page's colours. Only SVG traces are used: WebGL ones need eval and a GPU.

import { fill, h } from "./dom.js";
import { short } from "./format.js";
import { colour } from "./theme.js";

const DOUBLE_CLICK_MS = 300;

let loading = null;

export function loadPlotly() {
  loading ??= new Promise((resolve, reject) => {
    if (window.Plotly) return resolve();
    const onerror = () => {
      loading = null;
      reject(Object.assign(new Error("Plotly's script did not load."), { status: 0 }));
    };
    document.head.append(h("script", { src: "plotly.min.js", onload: () => resolve(), onerror }));
  });
  return loading;
}

/** Plotly reads tags, links and %{…} in every label. This leaves it only text. */
export const literal = (text) => String(text).replace(/[&<>%$]/g, (c) => `&#${c.charCodeAt(0)};`);

export function axis(title, more = {}) {
  const lines = {
    gridcolor: colour("line", 0.7),
    zeroline: false,
    exponentformat: "e",
    ticklabelstandoff: 4,
  };
  return { title: { text: literal(title), standoff: 10 }, automargin: true, ...lines, ...more };
}

export const scale = (log) =>
  log ? { type: "log", minorloglabels: "complete" } : { type: "linear" };

/** A trace that grows by points. Each has a label to hover, and an address that a click opens. */
export class Trace {
  constructor(name, style) {
    const columns = { x: [], y: [], hovertext: [], customdata: [] };
    this.data = { type: "scatter", name, hoverinfo: "text", ...columns, ...style };
  }

  add(x, y, label = "", href = null) {
    this.data.x.push(x);
    this.data.y.push(y);
    this.data.hovertext.push(label);
    this.data.customdata.push(href);
  }

  /** Starts a new line. Many lines in one trace draw far quicker than many traces. */
  lift() {
    this.add(null, null);
  }
}

export const dots = (name, tone, size, more = {}) =>
  new Trace(name, { mode: "markers", marker: { color: tone, size, ...more } });

export const lines = (name, tone, width, more = {}) =>
  new Trace(name, { mode: "lines", line: { color: tone, width, ...more } });

/** Returns at most so many items, evenly spaced. */
export function sample(items, most) {
  if (items.length <= most) return items;
  return Array.from({ length: most }, (_, at) => items[Math.floor((at * items.length) / most)]);
}

function valuesOnAxis(traces) {
  const own = traces.filter(({ data }) => !data.yaxis);
  return own.flatMap(({ data }) => data.y).filter(Number.isFinite);
}

/** Plotly would pad a single value by 1 either way, whatever its magnitude. */
function padded(yaxis, [first, ...others]) {
  const isSingle = first && yaxis.type === "linear" && others.every((value) => value === first);
  const reach = 0.05 * Math.abs(first);
  return isSingle ? { ...yaxis, range: [first - reach, first + reach] } : yaxis;
}

export class Plot {
  constructor(label, signal, kind = "") {
    this.area = h(`div.plot${kind}`, { role: "img", "aria-label": label });
    this.message = h("p.empty", { hidden: true });
    this.note = h("p.note.dropped");
    this.element = h("div", this.area, this.message, this.note);
    this.signal = signal;
    signal.addEventListener("abort", () => window.Plotly?.purge(this.area));
  }

  /** Shows words in place of the plot, or with none the plot again. */
  say(words) {
    fill(this.message, words);
    fill(this.note);
    [this.area.hidden, this.message.hidden] = [Boolean(words), !words];
  }

  /** The reader's zoom is kept for as long as `view` stays the same. */
  async draw(traces, layout, view = "") {
    await loadPlotly();
    if (this.signal.aborted) return;
    const values = valuesOnAxis(traces);
    // Plotly silently drops what a log scale cannot show.
    const lowest = layout.yaxis.type === "log" ? values.reduce((a, b) => Math.min(a, b), 1) : 1;
    if (lowest <= 0 && !values.some((value) => value > 0))
      return this.say("A log scale cannot show these values: none is above 0.");
    this.say("");
    fill(
      this.note,
      lowest <= 0 &&
        `The log scale leaves out values at or below 0. The lowest is ${short(lowest)}.`,
    );
    const font = {
      family: getComputedStyle(document.body).fontFamily,
      size: 12,
      color: colour("faint"),
    };
    const base = {
      font,
      width: this.area.clientWidth,
      height: this.area.clientHeight,
      margin: { l: 56, r: 12, t: 8, b: 42 },
      paper_bgcolor: colour("card"),
      plot_bgcolor: colour("card"),
      showlegend: false,
      hovermode: "closest",
      hoverlabel: {
        bgcolor: colour("card"),
        bordercolor: colour("faint"),
        font: { ...font, color: colour("text") },
      },
      uirevision: `view ${view}`,
    };
    const isNew = !this.area.on;
    const data = traces.map((trace) => trace.data).filter(({ x }) => x.length);
    await Plotly.react(
      this.area,
      data,
      { ...base, ...layout, yaxis: padded(layout.yaxis, values) },
      { displayModeBar: false, showTips: false },
    );
    if (!isNew || this.signal.aborted) return;
    let opening;
    this.area.on("plotly_click", ({ points: [{ customdata: href }] }) => {
      clearTimeout(opening);
      const open = () => this.signal.aborted || location.assign(href);
      // It may be half of a double click, which undoes a zoom.
      if (href) opening = setTimeout(open, DOUBLE_CLICK_MS);
    });
    this.area.on("plotly_doubleclick", () => clearTimeout(opening));
  }
}
