// A result against each parameter. It shows where the good values lie, and so how to revise a range.

import { scoresOf } from "../data/columns.js";
import { estimate } from "../data/selection.js";
import { fill, h } from "../page/dom.js";
import { clipped, count, short, whole } from "../page/format.js";
import { card, checkbox, empty, key, menu, setter } from "../page/parts.js";
import { Plot, axis, dots, literal, sample, scale } from "../page/plot.js";
import { colour } from "../page/theme.js";
import { drawnLazily } from "../page/timing.js";
import { parameterAxes } from "./axes.js";

const [MOST_LEADERS, MOST_OF_A_KIND] = [60, 200];
const STYLES = {
  succeeded: () => [colour("succeeded", 0.6), 7],
  partial: () => [colour("succeeded"), 7, { symbol: "circle-open" }],
  best: () => [colour("best"), 11],
  pruned: () => [colour("pruned"), 7, { symbol: "circle-open" }],
  paused: () => [colour("paused"), 7, { symbol: "circle-open" }],
  failed: () => [colour("failed", 0.8), 7, { symbol: "x" }],
  "not finite": () => [colour("pending"), 7, { symbol: "x" }],
};
// A value from an early step does not compare with a final one, so these get a row each instead.
const CUT_SHORT = ["pruned", "paused", "failed"];
const UNFINISHED = [...CUT_SHORT, "not finite"];

/** Returns the points to draw by their kind, each as [point, value], and how many there could be. */
function pointsByKind(study, metric) {
  const { points, ranked } = study.selection;
  const { read } = scoresOf(study, [metric]).find(({ name }) => name === metric);
  const isScored = (point) => point.lead.state === "succeeded";
  const means = (ranked.length ? ranked : points.filter(isScored)).map((point) => [
    point,
    estimate(study, point.trials, read).mean,
  ]);
  const scored = means.filter(([, value]) => Number.isFinite(value));
  const isPartial = (point) => !point.complete && ranked[0]?.complete;
  const unfinished = (state) =>
    points
      .filter((one) => !isScored(one) && one.state === state)
      .map((one) => [one, read(one.lead)]);
  const all = {
    succeeded: scored.filter(([point]) => point.rank !== 0 && !isPartial(point)),
    partial: scored.filter(([point]) => isPartial(point)),
    best: scored.filter(([point]) => point.rank === 0),
    ...Object.fromEntries(CUT_SHORT.map((state) => [state, unfinished(state)])),
    "not finite": means.filter(([, value]) => value !== undefined && !Number.isFinite(value)),
  };
  const thinned = (some) => [
    ...sample(some.slice(MOST_LEADERS), MOST_OF_A_KIND),
    ...some.slice(0, MOST_LEADERS),
  ];
  const kinds = Object.entries(all).map(([kind, some]) => [kind, thinned(some)]);
  // A conditional parameter has only some of the points, and its panel gets the same scale.
  const values = scored.map(([, value]) => value).sort((a, b) => a - b);
  return { kinds, extremes: [values[0], values.at(-1)], total: Object.values(all).flat().length };
}

/** Returns how Plotly is to draw a parameter's axis, and where a point's value goes on it. */
function horizontal(parameter) {
  const { name, choices, log, ticks, place } = parameter;
  if (!choices && log !== "reverse") {
    const [low, high] = [-0.06, 1.06].map(parameter.valueAt);
    const range = log ? [low, high].map(Math.log10) : [low, high];
    const decades = log && high / low > 50 && { dtick: Math.ceil((range[1] - range[0]) / 6) };
    const steps = parameter.whole && !log && high - low < 8 && { dtick: 1 };
    return {
      x: (value) => value,
      xaxis: axis(name, { ...scale(log), range, ...decades, ...steps }),
    };
  }
  const marks = {
    tickvals: ticks.map(([at]) => at),
    ticktext: ticks.map(([, text]) => literal(clipped(text, 16))),
    range: choices ? [0, 1] : [-0.06, 1.06],
  };
  // Points of one choice are spread a little, each always by as much, so that they do not overlap.
  const spread = (point) => (point && choices ? ((point.number * 0.618) % 1) - 0.5 : 0);
  const x = (value, point) => place(value) + (0.4 * spread(point)) / (choices?.length ?? 1);
  return { x, xaxis: axis(name, marks) };
}

function rangeEnds({ ends, choices }, x) {
  const beyond = choices ? 0.35 / choices.length : 0;
  return ends.map((end, at) => {
    const place = x(end) + (at ? beyond : -beyond);
    const line = { color: colour("faint"), width: 1, dash: "4px,3px" };
    return { type: "line", x0: place, x1: place, yref: "paper", y0: 0, y1: 1, line };
  });
}

function drawPanel(study, plot, parameter, { kinds, extremes, metric, log, title }) {
  const { x, xaxis } = horizontal(parameter);
  const rows = UNFINISHED.filter((state) =>
    kinds.some(([kind, some]) => kind === state && some.length),
  );
  const traces = kinds.map(([kind, points]) => {
    const [trace, row] = [dots(kind, ...STYLES[kind]()), rows.indexOf(kind)];
    if (row >= 0) trace.data.yaxis = "y2";
    for (const [point, value] of points) {
      const own = parameter.read(point);
      if (parameter.place(own) === null) continue;
      const label = [
        `${study.title(point)}, ${point.state}`,
        literal(`${parameter.name}: ${short(own)}`),
        value != null && literal(`${metric}: ${short(value, 6)}`),
        row >= 0 && point.lead.lastStep !== null && `at step ${point.lead.lastStep}`,
      ];
      trace.add(
        x(own, point),
        row < 0 ? value : row,
        label.filter(Boolean).join("<br>"),
        study.pointAddress(point),
      );
    }
    return trace;
  });
  if (!traces.some(({ data }) => data.x.length))
    return plot.say(`No result has ${parameter.name}.`);
  const height = 0.09 * rows.length;
  const strip = { domain: [0, height || 0.01], range: [rows.length - 0.5, -0.5], fixedrange: true };
  const layout = {
    xaxis: { ...xaxis, anchor: "free", position: 0 },
    yaxis: axis(title, {
      ...scale(log),
      nticks: 7,
      autorangeoptions: { include: extremes.filter((value) => !log || value > 0) },
      domain: [height && height + 0.04, 1],
    }),
    yaxis2: axis("", { ...strip, tickvals: [...rows.keys()], ticktext: rows }),
    shapes: rangeEnds(parameter, x),
  };
  return plot.draw(traces, layout, `${metric} ${log} ${xaxis.range}`);
}

export function scatterView(study, signal) {
  study.choices.scatter ??= { metric: null, log: false };
  const choices = study.choices.scatter;
  const set = setter(choices, () => update());
  const [metrics, log] = [
    menu("Result", set("metric")),
    checkbox("Log scale", choices.log, set("log")),
  ];
  const [grid, none, legend] = [h("div.panels"), h("div"), h("div.row")];
  const element = card("scatter", "Results by parameter", [log, metrics], grid, none, legend);
  const panels = new Map();
  let shown;

  function panelOf(name) {
    if (!panels.has(name)) {
      const plot = new Plot(`The result against ${name}`, signal);
      const redraw = drawnLazily(plot.element, signal, () => {
        const parameter = shown.parameters.find((one) => one.name === name);
        return parameter && !grid.hidden && drawPanel(study, plot, parameter, shown);
      });
      grid.append(plot.element);
      panels.set(name, { element: plot.element, redraw });
    }
    return panels.get(name);
  }

  const layOut = drawnLazily(element, signal, () => {
    const { metrics: names, info } = study;
    const metric = names.includes(choices.metric) ? choices.metric : names[0];
    metrics.offer(
      names.map((name) => [name, name]),
      metric,
    );
    const { kinds, extremes, total } = pointsByKind(study, metric);
    const title = info.repeats > 1 ? `mean ${metric}` : metric;
    shown = { kinds, extremes, metric, title, log: choices.log, parameters: parameterAxes(study) };
    grid.hidden = legend.hidden = !total;
    fill(none, !total && empty(study.noResult));
    for (const [name, panel] of panels)
      panel.element.hidden = !info.axes.some((one) => one.name === name);
    // All are laid out before any is drawn, since each one's width depends on how many there are.
    for (const panel of info.axes.map(({ name }) => panelOf(name))) panel.redraw();
    const sizes = Object.fromEntries(kinds.map(([kind, points]) => [kind, points.length]));
    const drawn = Object.values(sizes).reduce((sum, size) => sum + size);
    fill(
      legend,
      sizes.best > 0 && key("best", study.bestLabel),
      sizes.succeeded > 0 && key("succeeded"),
      sizes.partial > 0 && h("span.note", "○ lacks a repeat"),
      UNFINISHED.some((state) => sizes[state]) &&
        h("span.note", "Points with no final score have a row of their own."),
      h(
        "span.note.end",
        drawn < total && `${whole(drawn)} of ${count(total, "point")}, with all the best. `,
        info.axes.some(({ ends }) => ends.length) && "Dashed lines are the ends of the range.",
      ),
    );
  });

  function update() {
    element.hidden = !study.info.axes.length || !study.metrics.length;
    if (!element.hidden) layOut();
  }
  return { element, update };
}
