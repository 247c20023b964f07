// Parallel coordinates, on a plain canvas: Plotly's own need WebGL, which remote desktops lack.

import { fill, h, svg } from "../page/dom.js";
import { whole } from "../page/format.js";
import { card, empty, key } from "../page/parts.js";
import { sample } from "../page/plot.js";
import { channels, colour } from "../page/theme.js";
import { drawnLazily } from "../page/timing.js";
import { axesOf } from "./axes.js";

const [HEIGHT, TOP, BOTTOM, ABSENT, NARROWEST, LETTER] = [340, 42, 302, 328, 110, 8.5];
const MOST_LINES = 1000;

const yOf = (height) => (height === null ? ABSENT : BOTTOM - height * (BOTTOM - TOP));
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** Returns lines as [point, colour, width], the best last, and how many points pass the filter. */
function strokes(study) {
  const passing = new Set(study.filter.apply(study).map((trial) => trial.point));
  const { ranked, points, bestPoint } = study;
  const crowd = Math.min(Math.max(7 / Math.sqrt(passing.size), 0.15), 0.9);
  const [good, poor] = [channels("succeeded"), channels("worst")];
  const tones = {
    left: colour("pruned", 0.07),
    failed: colour("failed", 0.5 * crowd),
    excluded: colour("excluded", 0.4 * crowd),
    other: colour("pruned", 0.55 * crowd),
  };
  if (!study.info.objectives.length) tones.other = colour("succeeded", crowd);
  const scored = ranked.map((point, rank) => {
    if (point.number === bestPoint) return [point, colour("best"), 2.5];
    const merit = (1 - rank / ranked.length) ** 2;
    return [
      point,
      `rgba(${good.map((value, at) => Math.round(poor[at] + merit * (value - poor[at])))},${crowd})`,
      1,
    ];
  });
  const unscored = points.filter((point) => point.rank === Infinity);
  const all = [
    ...unscored.map((point) => [point, tones[point.state] ?? tones.other, 1]),
    ...scored.reverse(),
  ];
  const left = points.length > 500 ? [] : all.filter(([point]) => !passing.has(point.number));
  const lines = all.filter(([point]) => passing.has(point.number));
  const [rest, leaders] = [lines.slice(0, -MOST_LINES / 5), lines.slice(-MOST_LINES / 5)];
  const kept = [...sample(rest, MOST_LINES - leaders.length), ...leaders];
  return {
    lines: [...left.map(([point]) => [point, tones.left, 1]), ...kept],
    passing: lines.length,
  };
}

function paint(canvas, width, axes, lines) {
  [canvas.width, canvas.height] = [width * devicePixelRatio, HEIGHT * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const [point, tone, thickness] of lines) {
    pen.beginPath();
    for (const axis of axes) {
      const height = axis.height(point);
      if (height !== null || !axis.objective) pen.lineTo(axis.x, yOf(height));
    }
    [pen.strokeStyle, pen.lineWidth] = [tone, thickness];
    pen.stroke();
  }
}

export function parallelView(study, signal, onFilter) {
  const [canvas, overlay] = [h("canvas"), svg("svg", {})];
  const label =
    "Each point's parameters and result as a line. The table of trials has the same values.";
  const area = h("div.parallel", { role: "img", "aria-label": label }, canvas, overlay);
  const [frame, none, legend] = [
    h("div.scroll", area),
    empty("There are no trials yet."),
    h("div.row"),
  ];
  const element = card("parallel", "Parallel coordinates", null, frame, none, legend);
  let dragging = false;

  function grip(axis, id) {
    const held = study.filter.brushes.get(id);
    const brush = svg("rect", { class: "brush", x: -7, width: 14, rx: 3 });
    const show = ([from, to]) =>
      Object.entries({ y: from, height: to - from }).forEach((pair) => brush.setAttribute(...pair));
    const at = (event) =>
      Math.min(Math.max(event.clientY - area.getBoundingClientRect().top, TOP - 4), ABSENT + 4);
    let start;
    const range = (event) => [start, at(event)].sort((a, b) => a - b);
    const onpointerdown = (event) => {
      [dragging, start] = [true, at(event)];
      event.target.setPointerCapture(event.pointerId);
    };
    const onpointerup = (event) => {
      if (!dragging) return;
      dragging = false;
      const [from, to] = range(event);
      const holds = (point) => {
        const height = axis.height(point);
        return (height !== null || !axis.objective) && yOf(height) >= from && yOf(height) <= to;
      };
      // The axis is kept with its range, since an objective's own grows as results come in.
      if (to - from > 3) study.filter.brushes.set(id, { range: [from, to], holds, axis });
      else study.filter.brushes.delete(id);
      onFilter();
    };
    if (held) show(held.range);
    const onpointermove = (event) => dragging && show(range(event));
    const events = { onpointerdown, onpointermove, onpointerup, onpointercancel: onpointerup };
    return [
      brush,
      svg("rect", {
        class: "grip",
        x: -16,
        y: TOP - 8,
        width: 32,
        height: ABSENT - TOP + 16,
        ...events,
      }),
    ];
  }

  function drawAxis(axis, id, room) {
    const lacking = !axis.objective && study.points.some((point) => axis.height(point) === null);
    const ticks = [...axis.ticks, ...(lacking ? [[null, "not set"]] : [])].map(([height, text]) => [
      svg("line", { x1: -3, x2: 3, y1: yOf(height), y2: yOf(height) }),
      svg(
        "text",
        { x: 7, y: yOf(height) + 4 },
        clipped(text, id === room.last ? Math.floor(0.6 * room.letters) : room.letters),
      ),
    ]);
    // A long name takes two lines, and keeps its end, which is what tells a.b.c from a.b.d.
    const [start, end] = [axis.name.slice(0, -room.letters), axis.name.slice(-room.letters)];
    const name = [clipped(start, room.letters), end].map((text, at) =>
      svg("text", { class: "name", y: 12 + 15 * at }, text),
    );
    const line = svg("line", { y1: TOP, y2: BOTTOM });
    return svg(
      "g",
      { transform: `translate(${axis.x})` },
      svg("title", {}, axis.name),
      line,
      name,
      ticks,
      grip(axis, id),
    );
  }

  const redraw = drawnLazily(element, signal, () => {
    [frame.hidden, none.hidden] = [!study.points.length, study.points.length > 0];
    if (dragging || frame.hidden) return;
    // A revision changes the axes, and so what a range on one of them means.
    const { brushes } = study.filter;
    const layout = JSON.stringify(study.info.axes);
    const outdated = brushes.size > 0 && layout !== study.choices.axes;
    study.choices.axes = layout;
    if (outdated) {
      brushes.clear();
      onFilter();
    }
    const axes = axesOf(study).map((axis, id) => study.filter.brushes.get(id)?.axis ?? axis);
    const longest = Math.max(...axes.map(({ name }) => name.length));
    const least = Math.min(Math.max(LETTER * Math.ceil(longest / 2), NARROWEST), 2 * NARROWEST);
    const width = Math.max(frame.clientWidth, least * axes.length);
    const gap = width / axes.length;
    axes.forEach((axis, at) => (axis.x = Math.round((at + 0.5) * gap) + 0.5));
    area.style.width = `${width}px`;
    const { lines, passing } = strokes(study);
    paint(canvas, width, axes, lines);
    const room = { letters: Math.floor(gap / LETTER), last: axes.length - 1 };
    overlay.replaceChildren(...axes.map((axis, id) => drawAxis(axis, id, room)));
    const scored = axes.some((axis) => axis.objective);
    fill(
      legend,
      scored && [
        key("best"),
        key("succeeded", "better"),
        key("worst", "worse"),
        key("pruned", "pruned or unfinished"),
      ],
      study.info.counts.failed > 0 && key("failed"),
      study.info.counts.excluded > 0 && key("excluded"),
      h(
        "span.note.end",
        passing > MOST_LINES && `${whole(MOST_LINES)} of ${whole(passing)} points. `,
        "Drag along an axis to filter the trials, and click it to undo that.",
      ),
    );
  });

  const update = () => {
    element.hidden = !study.info.axes.length;
    if (!element.hidden) redraw();
  };
  return { element, update };
}
