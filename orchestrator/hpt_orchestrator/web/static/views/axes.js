// The axes of the parallel coordinates. Each puts a point at a height from 0 to 1, or at none.

import { short } from "../page/format.js";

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
  return Array.from({ length: 7 }, (_, at) => (Math.ceil(min / step) + at) * step);
}

function numeric(name, min, max, log, read, whole = false) {
  const scale = log ? Math.log : (value) => value;
  const place = (value) =>
    min === max ? 0.5 : (scale(value) - scale(min)) / (scale(max) - scale(min));
  const inside = (value) =>
    place(value) > 0.06 && place(value) < 0.94 && (!whole || Number.isInteger(value));
  const values = min === max ? [min] : [min, ...roundTicks(min, max, log).filter(inside), max];
  return {
    name,
    ticks: values.map((value) => [place(value), short(value)]),
    height(point) {
      const value = read(point);
      return Number.isFinite(value) ? Math.min(Math.max(place(value) || 0, 0), 1) : null;
    },
  };
}

function categorical(name, choices, read) {
  const places = new Map(choices.map((choice, at) => [choice, (at + 0.5) / choices.length]));
  const stride = Math.ceil(choices.length / MOST_TICKS);
  const ticks = [...places]
    .filter((_, at) => at % stride === 0)
    .map(([choice, place]) => [place, short(choice)]);
  return { name, ticks, height: (point) => places.get(read(point)) ?? null };
}

export function axesOf(study) {
  const parameters = study.info.axes.map(({ name, choices, min, max, log }) => {
    const read = (point) => point.lead.params[name];
    if (choices) return categorical(name, choices, read);
    const whole =
      max - min > 1 && study.points.every((point) => Number.isInteger(read(point) ?? 0));
    return numeric(name, min, max, log, read, whole);
  });
  const objectives = study.info.objectives.flatMap(({ metric }, at) => {
    const cutShort = (point) => ["pruned", "paused"].includes(point.state);
    const read = (point) => point.values[at] ?? (cutShort(point) ? point.lead.values[at] : null);
    const values = study.points
      .map(read)
      .filter(Number.isFinite)
      .sort((a, b) => a - b);
    if (!values.length) return [];
    const [min, max] = [values[0], values.at(-1)];
    return { ...numeric(metric, min, max, min > 0 && max / min >= 100, read), objective: true };
  });
  return [...parameters, ...objectives];
}
