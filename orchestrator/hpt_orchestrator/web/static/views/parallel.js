// Parallel coordinates, on a plain canvas: Plotly's own need WebGL, which remote desktops lack.

import { withTerm } from "../data/filter.js";
import { fill, h, svg } from "../page/dom.js";
import { clipped, whole } from "../page/format.js";
import { card, empty, key } from "../page/parts.js";
import { sample } from "../page/plot.js";
import { channels, colour } from "../page/theme.js";
import { drawnLazily } from "../page/timing.js";
import { objectiveAxes, parameterAxes } from "./axes.js";
import { UNSET, rangesOf, termFor } from "./brushes.js";

const [HEIGHT, TOP, BOTTOM, NARROWEST, LETTER] = [340, 42, 302, 110, 8.5];
const MOST_LINES = 1000;

const yOf = (place) => BOTTOM - (place ?? UNSET) * (BOTTOM - TOP);
const ABSENT = yOf(UNSET);

/** Returns lines as [point, colour, width], the best last, and how many points pass the filter. */
function strokes(study) {
  const { ranked, points } = study.selection;
  const passing = new Set(points.map(({ number }) => number));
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
    if (rank === 0) return [point, colour("best"), 2.5];
    const merit = (1 - rank / ranked.length) ** 2;
    return [
      point,
      `rgba(${good.map((value, at) => Math.round(poor[at] + merit * (value - poor[at])))},${crowd})`,
      1,
    ];
  });
  const unscored = points.filter((point) => point.rank === Infinity);
  const lines = [
    ...unscored.map((point) => [point, tones[point.state] ?? tones.other, 1]),
    ...scored.reverse(),
  ];
  const left =
    study.points.length > 500 ? [] : study.points.filter(({ number }) => !passing.has(number));
  const [rest, leaders] = [lines.slice(0, -MOST_LINES / 5), lines.slice(-MOST_LINES / 5)];
  const kept = [...sample(rest, MOST_LINES - leaders.length), ...leaders];
  return {
    lines: [...left.map((point) => [point, tones.left, 1]), ...kept],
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
      const place = axis.place(axis.read(point));
      if (place !== null || !axis.objective) pen.lineTo(axis.x, yOf(place));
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

  function grip(axis) {
    const brush = ([from, to]) =>
      svg("rect", {
        class: "brush",
        x: -7,
        width: 14,
        rx: 3,
        y: yOf(to),
        height: yOf(from) - yOf(to),
      });
    const brushes = svg("g", {}, rangesOf(axis, study.selection.terms).map(brush));
    const at = (event) => {
      const y = Math.min(
        Math.max(event.clientY - area.getBoundingClientRect().top, TOP - 4),
        ABSENT + 4,
      );
      return (BOTTOM - y) / (BOTTOM - TOP);
    };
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
      const term = yOf(from) - yOf(to) > 3 ? termFor(axis, [from, to]) : "";
      onFilter({ text: withTerm(study, study.filter.text, axis.name, term) });
    };
    const onpointermove = (event) => dragging && brushes.replaceChildren(brush(range(event)));
    const events = { onpointerdown, onpointermove, onpointerup, onpointercancel: onpointerup };
    return [
      brushes,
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
    const ticks = [...axis.ticks, ...(axis.hasUnset ? [[null, "not set"]] : [])].map(
      ([height, text]) => [
        svg("line", { x1: -3, x2: 3, y1: yOf(height), y2: yOf(height) }),
        svg(
          "text",
          { x: 7, y: yOf(height) + 4 },
          clipped(text, id === room.last ? Math.floor(0.6 * room.letters) : room.letters),
        ),
      ],
    );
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
      grip(axis),
    );
  }

  const redraw = drawnLazily(element, signal, () => {
    [frame.hidden, none.hidden] = [!study.points.length, study.points.length > 0];
    if (dragging || frame.hidden) return;
    const axes = [...parameterAxes(study), ...objectiveAxes(study)];
    const longest = Math.max(...axes.map(({ name }) => name.length));
    const least = Math.min(Math.max(LETTER * Math.ceil(longest / 2), NARROWEST), 2 * NARROWEST);
    const width = Math.max(frame.clientWidth, least * axes.length);
    const gap = width / axes.length;
    for (const [at, axis] of axes.entries()) axis.x = Math.round((at + 0.5) * gap) + 0.5;
    area.style.width = `${width}px`;
    const { lines, passing } = strokes(study);
    paint(canvas, width, axes, lines);
    const room = { letters: Math.floor(gap / LETTER), last: axes.length - 1 };
    overlay.replaceChildren(...axes.map((axis, id) => drawAxis(axis, id, room)));
    const scored = axes.some((axis) => axis.objective);
    fill(
      legend,
      scored && [
        key("best", study.bestLabel),
        key("succeeded", "better"),
        key("worst", "worse"),
        key("pruned", "pruned or unfinished"),
      ],
      ["failed", "excluded"]
        .filter((name) => study.selection.points.some(({ state }) => state === name))
        .map((name) => key(name)),
      h(
        "span.note.end",
        passing > MOST_LINES && `${whole(MOST_LINES)} of ${whole(passing)} points. `,
        "Drag along an axis to add its range to the filter, and click it to undo that.",
      ),
    );
  });

  const update = () => {
    element.hidden = !study.info.axes.length;
    if (!element.hidden) redraw();
  };
  return { element, update };
}
