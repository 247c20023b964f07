// Turns a filter's text into tests of a trial, and says what it could not understand.

import { short } from "../page/format.js";
import { fieldsOf, named } from "./fields.js";
import { parse, written } from "./filter-syntax.js";

const MOST_HINTS = 12;
const FLIPPED = { "<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!=" };
const ORDERS = {
  "<": (value, bound) => value < bound,
  "<=": (value, bound) => value <= bound,
  ">": (value, bound) => value > bound,
  ">=": (value, bound) => value >= bound,
};

class Unreadable extends Error {}

/** `[64, 64]` may be typed as `[64,64]`, `True` as `true`, and `None` as `null`. */
const loosely = (text) =>
  text
    .toLowerCase()
    .replace(/[\s"']/g, "")
    .replace(/\bnull\b/g, "none");
const anyOf = (tests) => (subject) => tests.some((passes) => passes(subject));
const allOf = (tests) => (subject) => tests.every((passes) => passes(subject));

function numberIn(text) {
  const number = Number(text.replace(/^([+-]?)inf$/i, "$1Infinity"));
  return text.trim() === "" || (Number.isNaN(number) && !/^nan$/i.test(text)) ? null : number;
}

function rangeIn(text) {
  const ends = text.split("..").map(numberIn);
  return ends.length === 2 && !ends.includes(null) ? ends : null;
}

function some(texts) {
  const distinct = [...new Set(texts)];
  return distinct.slice(0, MOST_HINTS).join(", ") + (distinct.length > MOST_HINTS ? ", …" : "");
}

function guess(text, known) {
  const typed = loosely(text);
  const isNear = (one) => one.includes(typed) || (one.length > 1 && typed.startsWith(one));
  const near = known.filter((one) => isNear(loosely(one)));
  return near.length ? `Did you mean ${some(near)}?` : "";
}

class Reader {
  /** Said of a term that is applied, but that is likely not what was meant. */
  hints = [];

  constructor(study) {
    this.study = study;
    this.fields = fieldsOf(study);
  }

  /** Returns {passes}. A comparison also has its field's `name`, `holds` and perhaps `bounds`. */
  term(node) {
    if (node.problem) throw new Unreadable(node.problem);

    if (node.all?.length === 1) return this.term(node.all[0]);
    if (node.all) return { passes: allOf(node.all.map((one) => this.term(one).passes)) };
    if (node.any) return this.either(node.any);
    if (node.not) {
      const { passes } = this.term(node.not);
      return { passes: (trial) => !passes(trial) };
    }
    if (!node.signs.length) return { passes: anyOf(node.operands[0].map((one) => this.word(one))) };
    const { field, sides } = this.sides(node);
    const compared = sides.map(([sign, texts]) => this.comparison(field, sign, texts));
    const holds = allOf(compared.map((one) => one.holds));
    const bounds = Object.assign({}, ...compared.map((one) => one.bounds));
    if (bounds.min > bounds.max)
      this.hints.push(`The lower bound of ${field.name} is above its upper bound.`);
    const { name, ofPoint } = field;
    return { name, ofPoint, holds, bounds, passes: (trial) => holds(field.read(trial)) };
  }

  /** `x<1 or x=unset` is one range of one name, as a drag along its axis writes it. */
  either(nodes) {
    const terms = nodes.map((node) => this.term(node));
    const passes = anyOf(terms.map((one) => one.passes));
    const [first, ...others] = terms;
    const isOneRange =
      first.name &&
      others.every(({ name, bounds }) => name === first.name && !Object.keys(bounds).length);
    return isOneRange
      ? { ...first, passes, holds: anyOf(terms.map((one) => one.holds)) }
      : { passes };
  }

  /** The name may come first, last, or between two bounds. */
  sides({ operands, signs }) {
    if (signs.length > 2) throw new Unreadable("A term has two bounds at most, as in 1<x<2.");
    const startsWithName = signs.length === 1 && numberIn(operands[0][0]) === null;
    const field = this.field(operands[startsWithName ? 0 : 1].join());
    if (startsWithName) return { field, sides: [[signs[0], operands[1]]] };
    const after = signs.slice(1).map((sign) => [sign, operands[2]]);
    return { field, sides: [[FLIPPED[signs[0]], operands[0]], ...after] };
  }

  field(text) {
    const found = named(this.fields, text);
    if (found.length === 1) return found[0];
    if (found.length) throw new Unreadable(`It may be ${some(found.map(({ name }) => name))}.`);
    const names = this.fields.map(({ name }) => written(name));
    const hint = guess(text, names) || `There are ${some(names)}`;
    throw new Unreadable(`No parameter or metric is named ${text}. ${hint}`);
  }

  values(field) {
    field.values ??= [
      ...new Set([...(field.listed ?? []), ...this.study.trials.map(field.read)]),
    ].filter((value) => value != null);
    return field.values;
  }

  texts(field) {
    return this.values(field).filter((value) => typeof value === "string");
  }

  comparison(field, sign, texts) {
    if (!ORDERS[sign]) {
      const equals = anyOf(texts.map((text) => this.equality(field, text)));
      const [min, max] = (sign === "=" && texts.length === 1 && rangeIn(texts[0])) || [];
      const bounds = min === undefined ? {} : { min, max };
      return { holds: sign === "=" ? equals : (value) => !equals(value), bounds };
    }
    if (texts.length > 1) throw new Unreadable(`${sign} takes one number, written as in 0.5.`);
    const [values, bound] = [this.values(field), numberIn(texts[0])];
    if (values.length && values.length === this.texts(field).length) {
      throw new Unreadable(`${field.name} is not a number. Use = with ${some(values)}.`);
    }
    if (bound === null) throw new Unreadable(`${texts[0]} is not a number.`);
    return {
      holds: (value) => typeof value === "number" && ORDERS[sign](value, bound),
      bounds: { [sign[0] === "<" ? "max" : "min"]: bound },
    };
  }

  equality(field, text) {
    const [values, number, range] = [this.values(field), numberIn(text), rangeIn(text)];
    const equal = [
      (value) => value === text || value === number,
      (value) => typeof value === "string" && loosely(value) === loosely(text),
      // A number may have been copied from the page, which rounds it.
      (value) =>
        typeof value === "number" &&
        [4, 5, 6].some((n) => Object.is(Number(short(value, n)), number)),
    ].find((is) => values.some(is));
    if (equal) return (value) => value != null && equal(value);
    if (range)
      return (value) => typeof value === "number" && range[0] <= value && value <= range[1];
    if (text.toLowerCase() === "unset") return (value) => value == null;
    const [, list] = /^[[(](.+)[\])]$/.exec(text) ?? [];
    if (list && !this.texts(field).some((value) => /^[[(]/.test(value))) {
      const items = list.split(",").map((item) => item.trim().replace(/^(["'])(.*)\1$/, "$2"));
      return anyOf(items.map((item) => this.equality(field, item)));
    }
    const few = values.length > 0 && (values.length <= MOST_HINTS || this.texts(field).length > 0);
    const hint = few ? ` Its values are ${some(values.map((value) => short(value)))}.` : "";
    this.hints.push(`No trial has ${field.name}=${text}.${hint}`);
    return () => false;
  }

  word(text) {
    if (/^\d+(\.\.\d+)?$/.test(text)) {
      const [first, last] = rangeIn(text) ?? [Number(text), Number(text)];
      const having = this.fields.find(({ listed }) => first === last && listed?.includes(first));
      if (having)
        this.hints.push(
          `${text} is read as a trial's number. For the value, write \`${written(having.name)}=${text}\`.`,
        );
      else if (first >= this.study.trials.length) this.hints.push(`There is no trial ${first}.`);
      return ({ number }) => first <= number && number <= last;
    }
    const fields = this.fields.filter((field) => field.matchesWords);
    const is = (value) => typeof value === "string" && loosely(value) === loosely(text);
    const having = fields.filter((field) => this.values(field).some(is));
    if (having.length) return (trial) => having.some((field) => is(field.read(trial)));
    if (numberIn(text) !== null) throw new Unreadable(`Say which value it is, as in NAME=${text}.`);
    if (named(this.fields, text).length) throw new Unreadable("Compare it, with <, > or =.");
    const known = [
      ...fields.flatMap((field) => this.texts(field)),
      ...this.fields.map(({ name }) => written(name)),
    ];
    throw new Unreadable(`It is no state, reason or choice. ${guess(text, known)}`.trim());
  }
}

/** Returns the `terms` that were understood, each with its place in the text, and `problems`. */
export function readFilter(study, text) {
  const nodes = parse(text);
  if (!nodes.length) return { terms: [], problems: [] };
  const [reader, terms, problems] = [new Reader(study), [], []];
  for (const node of nodes) {
    try {
      terms.push({ ...reader.term(node), start: node.start, end: node.end });
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      problems.push(`\`${text.slice(node.start, node.end)}\` is ignored. ${error.message}`);
    }
  }
  return { terms, problems: [...problems, ...reader.hints] };
}

/** Returns the text with `term` in place of those that compare this name. */
export function withTerm(study, text, name, term) {
  const replaced = readFilter(study, text).terms.filter((one) => one.name === name);
  let kept = text;
  for (const { start, end } of replaced.reverse()) {
    const before = kept.slice(0, start).replace(/(\s+and|\s*(&&?|,))?\s*$/i, "");
    kept = before ? before + kept.slice(end) : kept.slice(end).replace(/^\s*(and\s|&&?|,)/i, "");
  }
  // After `a or b`, it would bind to b alone.
  const needsBrackets = term && parse(`${kept} ${term}`).length === 1 && parse(kept).length > 0;
  return `${needsBrackets ? `(${kept.trim()})` : kept.trim()} ${term}`.trim();
}
