// An axis for each parameter and objective, on the scale that is searched.
//
// An axis has a `name`, `ticks`, and `read`, which gives a point's value. `place` puts a value from
// 0 to 1, or nowhere. One of numbers has the inverse, `valueAt`, and one of choices has `choices`.

import { drawnValue } from "../data/selection.js";
import { apart, short } from "../page/format.js";

const MOST_TICKS = 14;

function roundTicks(min, max, log) {
  if (log && max / min >= 20) {
    const [low, high] = [Math.ceil(Math.log10(min)), Math.floor(Math.log10(max))];
    const stride = Math.ceil((high - low + 1) / 8);
    return Array.from({ length: Math.floor((high - low) / stride) + 1 }, (_, at) =>
      Number(`1e${low + at * stride}`),
    );
  }
  const power = 10 ** Math.floor(Math.log10((max - min) / 5));
  const step = [1, 2, 5, 10]
    .map((factor) => factor * power)
    .find((size) => (max - min) / size <= 6);
  const first = Math.ceil(min / step);
  return Array.from({ length: 7 }, (_, at) => Number(((first + at) * step).toPrecision(14)));
}

/** Returns a scale and its inverse. A reverse log scale is the log scale seen from the far end. */
function scaleOf(min, max, log) {
  if (log !== "reverse") return log ? [Math.log, Math.exp] : [(x) => x, (x) => x];
  return [(x) => -Math.log(max + min - x), (x) => max + min - Math.exp(-x)];
}

function numeric({ name, min, max, log }, read, whole = false) {
  const [scale, unscale] = scaleOf(min, max, log);
  const [low, length] = [scale(min), scale(max) - scale(min)];
  const place = (value) => (min === max ? 0.5 : (scale(value) - low) / length);
  const inside = (value) =>
    place(value) > 0.06 && place(value) < 0.94 && (!whole || Number.isInteger(value));
  const values =
    min === max ? [min] : [min, ...roundTicks(min, max, log === true).filter(inside), max];
  const label = apart(values, 4);
  return {
    name,
    log,
    whole,
    read,
    ticks: values.map((value) => [place(value), label(value)]),
    place: (value) => (Number.isFinite(value) ? Math.min(Math.max(place(value) || 0, 0), 1) : null),
    valueAt: (height) => unscale(low + height * length),
  };
}

function categorical({ name, choices }, read) {
  const places = new Map(choices.map((choice, at) => [choice, (at + 0.5) / choices.length]));
  const stride = Math.ceil(choices.length / MOST_TICKS);
  const ticks = [...places]
    .filter((_, at) => at % stride === 0)
    .map(([choice, place]) => [place, short(choice)]);
  return { name, choices, read, ticks, place: (value) => places.get(value) ?? null };
}

/** Each also has the `ends` of what is searched now, which after a revision lie within it. */
export function parameterAxes(study) {
  return study.info.axes.map((domain) => {
    const read = (point) => point.lead.params[domain.name];
    const isWhole = () =>
      domain.max - domain.min > 1 && study.points.every((one) => Number.isInteger(read(one) ?? 0));
    const axis = domain.choices ? categorical(domain, read) : numeric(domain, read, isWhole());
    const hasUnset = study.points.some((point) => axis.place(read(point)) === null);
    return { ...axis, ends: domain.ends, hasUnset };
  });
}

/** Each spans every result so far, whatever the filter, so that a drag does not move it. */
export function objectiveAxes(study) {
  const points = [...study.points, ...study.selection.points.filter((point) => point.isPart)];
  return study.info.objectives.flatMap(({ metric }, at) => {
    const read = (point) => drawnValue(point, at);
    const values = points
      .map(read)
      .filter(Number.isFinite)
      .sort((a, b) => a - b);
    if (!values.length) return [];
    const [min, max] = [values[0], values.at(-1)];
    const name = study.info.repeats > 1 ? `mean.${metric}` : metric;
    const log = min > 0 && max / min >= 100;
    return { ...numeric({ name, min, max, log }, read), objective: true };
  });
}
