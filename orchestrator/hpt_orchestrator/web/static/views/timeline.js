// What each slot was doing: training, waiting in a queue, or nothing.

import { schedule } from "../data/usage.js";
import { fill, h } from "../page/dom.js";
import { duration, percent, timeUnit } from "../page/format.js";
import { STATES, card, key } from "../page/parts.js";
import { Plot, Trace, axis, lines } from "../page/plot.js";
import { colour } from "../page/theme.js";
import { drawnLazily } from "../page/timing.js";

const MARGINS = 50;
const KINDS = {
  ...Object.fromEntries(STATES.map((name) => [name, name])),
  earlier: "worst",
  "filtered out": "muted",
  queued: "queued",
  idle: "sunken",
};
const HALF = 0.36;

/**
 * Thousands of bars would each be an element. So a slot's bars of one kind are one shape, joined
 * along their base, and one unseen line through them all gives the pointer something to find.
 */
function drawing(study, { spans, slots, first, last }, unit) {
  const passing = new Set(study.selection.trials);
  const style = (tone) => ({
    mode: "none",
    fill: "toself",
    fillcolor: colour(tone),
    hoverinfo: "skip",
  });
  const shapes = Object.fromEntries(
    Object.entries(KINDS).map(([kind, tone]) => [kind, new Trace(kind, style(tone))]),
  );
  const pointer = lines("pointer", "rgba(0,0,0,0)", 0);
  const pixel = (last - first) / 1000;
  const x = (time) => (time - first) / unit;
  const add = (kind, slot, from, to) => {
    const [shape, base, top] = [shapes[kind], slot + 1 + HALF, slot + 1 - HALF];
    if (shape.data.y.length && shape.data.y.at(-1) !== base) shape.lift();
    for (const [time, y] of [
      [from, base],
      [from, top],
      [to, top],
      [to, base],
    ])
      shape.add(x(time), y);
  };
  for (let slot = 0; slot < slots; slot++) add("idle", slot, first, last);
  for (const { trial, slot, created, start, end, state } of spans.toSorted(
    (a, b) => a.slot - b.slot,
  )) {
    const seam = Math.min(1.5 * pixel, (end - start) / 8);
    if (!passing.has(trial)) {
      add("filtered out", slot, created, end - seam);
      continue;
    }
    if (start - created > pixel / 10) add("queued", slot, created, start);
    if (end > start) add(state in KINDS ? state : "stopped", slot, start, end - seam);
    const said = state === "earlier" ? "an earlier attempt" : state;
    const label = `Trial ${trial.number}, ${said}<br>queued ${duration(start - created)}, ran ${duration(end - start)}`;
    const href = study.trialAddress(trial.number);
    const pieces = Math.ceil((end - created) / (12 * pixel));
    for (let at = 0.5; at < pieces; at++)
      pointer.add(x(created + ((end - created) * at) / pieces), slot + 1, label, href);
  }
  return { shapes, pointer };
}

export function timelineView(study, signal) {
  const [plot, legend] = [new Plot("Each slot's trials over time", signal), h("div.row")];
  const element = card("timeline", "Timeline", null, plot.element, legend);

  const update = drawnLazily(element, signal, async () => {
    const laidOut = schedule(study);
    const { spans, slots, first, last, busy, queued, idle, cut } = laidOut;
    if (!spans.length || last <= first) return plot.say("No trial has been launched.");
    const [unit, length] = timeUnit(last - first);
    const lane = Math.min(Math.max(320 / slots, 3), 28);
    plot.area.style.height = `${lane * slots + MARGINS}px`;
    const { shapes, pointer } = drawing(study, laidOut, length);
    const share = (seconds) => percent(seconds / (busy + queued + idle));
    const shown = Object.keys(KINDS).filter((kind) => shapes[kind].data.x.length);
    fill(
      legend,
      shown.map((kind) =>
        key(kind === "idle" ? "line" : KINDS[kind], kind === "earlier" ? "earlier attempt" : kind),
      ),
      h(
        "span.note.end",
        `${study.selection.isFiltered ? "Counting every trial, slots" : "Slots"} were busy ${share(busy)} of the time, queued ${share(queued)} and idle ${share(idle)}.`,
      ),
    );
    const rows = {
      range: [slots + 0.5, 0.5],
      dtick: Math.ceil(16 / lane),
      showgrid: false,
      fixedrange: true,
    };
    const xaxis = axis(
      `${unit} since the first launch${cut ? `, without ${duration(cut)} in which the study did not run` : ""}`,
      {
        showgrid: false,
        range: [0, (last - first) / length],
      },
    );
    await plot.draw([shapes.idle, ...shown.slice(0, -1).map((kind) => shapes[kind]), pointer], {
      xaxis,
      yaxis: axis("slot", rows),
    });
  });
  return { element, update };
}
