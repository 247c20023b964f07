// Parses a filter's text. What its names and values mean is for filter.js to say.
//
// A node is {all}, {any}, {not}, {operands, signs} or {problem}, with its `start` and `end` in the
// text. Each operand is a list of alternatives, as in `adam,sgd`.

const SIGNS = {
  "≤": "<=",
  "≥": ">=",
  "≠": "!=",
  "==": "=",
  "=<": "<=",
  "=>": ">=",
  "<>": "!=",
  in: "=",
  "not in": "!=",
};
const KEYWORDS = { and: "and", "&": "and", "&&": "and", or: "or", "|": "or", "||": "or" };
const TOKEN =
  /\s*(?:(?<sign>(?<=\s)(?:not )?in(?=[\s[(])|[<>!=]=|=[<>]|<>|[<>=≤≥≠])|"(?<escaped>(?:\\.|[^"\\])*)"|['‘“](?<quoted>[^'’”]*)['’”]|(?<other>&&?|\|\|?|[^\s<>=≤≥≠!&|,()[{"'‘“][^\s<>=≤≥≠!&|,()]*|\S))/iy;

/** Returns where the brackets that open at `start` close, or 0 if they never do. */
function closing(text, start) {
  let depth = 0;
  for (let at = start; at < text.length; at++) {
    depth += "([{".includes(text[at]) - ")]}".includes(text[at]);
    if (depth === 0) return at + 1;
  }
  return 0;
}

function kindOf(word, before) {
  const lower = word.toLowerCase();
  if ("(),".includes(word)) return word;
  if (/^["'‘“[{]$/.test(word)) return "unclosed";
  if (before === "sign") return "value";
  if (lower === "not" || word === "!") return "not";
  return Object.hasOwn(KEYWORDS, lower) ? KEYWORDS[lower] : "value";
}

function tokensOf(text) {
  const tokens = [];
  TOKEN.lastIndex = 0;
  for (let found = TOKEN.exec(text); found; found = TOKEN.exec(text)) {
    const { sign, escaped, quoted, other } = found.groups;
    const [start, before] = [TOKEN.lastIndex - found[0].trimStart().length, tokens.at(-1)?.kind];
    const opensValue = other === "[" || other === "{" || (other === "(" && before === "sign");
    let token;
    if (sign) token = { kind: "sign", text: SIGNS[sign.toLowerCase()] ?? sign };
    else if (other === undefined) {
      token = { kind: "value", text: quoted ?? escaped.replace(/\\(["\\])/g, "$1") };
    } else if (opensValue && closing(text, start)) {
      TOKEN.lastIndex = closing(text, start);
      token = { kind: "value", text: text.slice(start, TOKEN.lastIndex) };
    } else {
      token = { kind: kindOf(other, before), text: other };
    }
    tokens.push({ ...token, start, end: TOKEN.lastIndex });
  }
  return tokens;
}

class Parser {
  at = 0;

  constructor(text) {
    this.tokens = tokensOf(text);
  }

  is(kind, ahead = 0) {
    return this.tokens[this.at + ahead]?.kind === kind;
  }

  take(kind) {
    return this.is(kind) && this.tokens[this.at++];
  }

  /** Returns the node that `read` makes, with its place in the text. */
  placed(read) {
    const start = this.tokens[this.at]?.start ?? this.tokens.at(-1)?.end ?? 0;
    return { ...read(), start, end: this.tokens[this.at - 1]?.end ?? 0 };
  }

  any(nested) {
    return this.placed(() => {
      const any = [this.all(nested)];
      while (this.take("or")) any.push(this.all(nested));
      if (any.length === 1) return any[0];
      return any.every(({ all }) => all.length)
        ? { any }
        : { problem: "or needs a term each side." };
    });
  }

  all(nested) {
    const all = [];
    while (this.at < this.tokens.length && !this.is("or") && !(nested && this.is(")"))) {
      if (!this.take("and") && !this.take(",")) all.push(this.placed(() => this.term()));
    }
    return { all };
  }

  term() {
    if (this.take("not")) {
      return this.at < this.tokens.length ? { not: this.term() } : { problem: "Not what?" };
    }
    if (this.take("(")) {
      const inner = this.any(true);
      return this.take(")") ? inner : { problem: "Its ( is never closed." };
    }
    if (!this.is("value")) return this.unexpected();
    const [operands, signs] = [[this.alternatives(null)], []];
    while (this.is("sign")) {
      signs.push(this.take("sign").text);
      if (this.is("unclosed")) return this.unexpected();
      if (!this.is("value")) return { problem: `A value must follow ${signs.at(-1)}.` };
      operands.push(this.alternatives(signs.at(-1)));
    }
    return { operands, signs };
  }

  unexpected() {
    const { kind, text } = this.tokens[this.at++];
    if (kind === "unclosed") {
      this.at = this.tokens.length;
      return { problem: `Its ${text} is never closed.` };
    }
    if (kind !== "sign") return { problem: `${text} is out of place.` };
    this.take("value");
    return { problem: `A name must come before ${text}.` };
  }

  /**
   * A comma joins alternatives in `adam,sgd` and `x=1, 2`, but terms in `adam, x=1, y<2, sgd`.
   * So does `or` in `x=1 or 2`, where the 2 would else be a trial's number.
   */
  alternatives(sign) {
    const [found, isList] = [[this.take("value").text], sign === "=" || sign === "!="];
    while (this.is("value", 1) && !(sign && this.is("sign", 2))) {
      const [joint, next] = this.tokens.slice(this.at);
      const isComma = this.is(",") && (isList || joint.end === next.start);
      if (!isComma && !(isList && this.is("or") && /^[-+.]?\d/.test(next.text))) break;
      found.push(next.text);
      this.at += 2;
    }
    return found;
  }
}

/** Returns the terms that a trial must all pass. */
export function parse(text) {
  const root = new Parser(text).any(false);
  return root.all ?? [root];
}

/** Returns a name or a value as it must be typed. */
export function written(value) {
  const text = String(value);
  const isPlain = /^[\w./+-]+$/.test(text) && !/^(and|or|not|in)$/i.test(text);
  return isPlain ? text : `"${text.replace(/["\\]/g, "\\$&")}"`;
}
