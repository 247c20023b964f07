// A range dragged on an axis is a term of the filter. These go from the one to the other.
// A range is [from, to] in an axis's places, from 0 to 1, and below 0 is where "not set" stands.

import { written } from "../data/filter-syntax.js";
import { short } from "../page/format.js";

export const UNSET = -0.1;
const MARK = 0.025;

/** Returns the roundest number that is within a pixel or so of a place. */
function roundValueAt(axis, place) {
  const exact = axis.valueAt(place);
  const rounded = Array.from({ length: 16 }, (_, at) => Number(exact.toPrecision(at + 1)));
  return rounded.find((value) => Math.abs(axis.place(value) - place) < 0.004) ?? exact;
}

export function termFor(axis, [from, to]) {
  const name = written(axis.name);
  const hasUnset = from <= UNSET && axis.hasUnset;
  if (axis.choices) {
    const within = axis.choices.filter((one) => from <= axis.place(one) && axis.place(one) <= to);
    const values = [...within.map(written), ...(hasUnset ? ["unset"] : [])];
    return values.length ? `${name}=${values.join()}` : "";
  }
  if (to < 0) return hasUnset ? `${name}=unset` : "";
  const bound = (place, round) =>
    short(axis.whole ? round(axis.valueAt(place)) : roundValueAt(axis, place), 17);
  // A range that reaches an end is open there, so that it takes in a later best.
  const [low, high] = [from > 0 && bound(from, Math.ceil), to < 1 && bound(to, Math.floor)];
  if (low && high) return Number(low) <= Number(high) ? `${low}<=${name}<=${high}` : "";
  if (low) return `${name}>=${low}`;
  if (!high) return "";
  return hasUnset ? `(${name}<=${high} or ${name}=unset)` : `${name}<=${high}`;
}

/** Returns the ranges of an axis that the filter's terms let pass, or none if none is about it. */
export function rangesOf(axis, terms) {
  const own = terms.filter(({ name }) => name === axis.name);
  if (!own.length) return [];
  const holds = (value) => own.every((term) => term.holds(value));
  const marks = [
    ...(axis.choices ?? []).filter(holds).map(axis.place),
    ...(holds(undefined) && axis.hasUnset ? [UNSET] : []),
  ].map((place) => [place - MARK, place + MARK]);
  const places = (end) =>
    own.filter(({ bounds }) => end in bounds).map(({ bounds }) => axis.place(bounds[end]));
  const [lows, highs] = [places("min"), places("max")];
  if (axis.choices || lows.length + highs.length === 0) return marks;
  return [...marks, [Math.max(0, ...lows), Math.min(1, ...highs)]].filter(
    ([from, to]) => from <= to,
  );
}
