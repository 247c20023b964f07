// Which trials the reader wants to see: by words, by comparisons, and by ranges dragged on axes.

const COMPARISON = /^(.+?)(<=|>=|!=|==|=|<|>)(.+)$/;

function field(study, trial, name) {
  const objective = study.info.objectives.findIndex(({ metric }) => metric === name);
  if (objective >= 0) return trial.values[objective];
  const own = {
    trial: trial.number,
    point: trial.point,
    state: trial.state,
    step: trial.lastStep,
    value: trial.values[0],
  };
  return trial.params[name] ?? trial.metrics[name] ?? (Object.hasOwn(own, name) ? own[name] : null);
}

function compare(value, sign, text) {
  if (value == null) return false;
  const [a, b] =
    typeof value === "number" ? [value, Number(text)] : [value.toLowerCase(), text.toLowerCase()];
  return { "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b, "!=": a !== b }[sign] ?? a === b;
}

function test(study, term) {
  const [, name, sign, text] = COMPARISON.exec(term) ?? [];
  if (name) return (trial) => compare(field(study, trial, name), sign, text);
  if (/^\d+$/.test(term)) return (trial) => trial.number === Number(term);
  return (trial) =>
    [trial.state, trial.reason, ...Object.values(trial.params)].some(
      (value) => typeof value === "string" && value.toLowerCase().includes(term.toLowerCase()),
    );
}

export class Filter {
  text = "";
  state = "";
  /** By axis, a range of heights and a test of a point. */
  brushes = new Map();

  get active() {
    return Boolean(this.text.trim() || this.state || this.brushes.size);
  }

  /** Returns the study's trials that pass. */
  apply(study) {
    if (!this.active) return study.trials;
    const terms = this.text
      .replace(/\s*(<=|>=|!=|==|=|<|>)\s*/g, "$1")
      .split(/\s+/)
      .filter(Boolean);
    const tests = terms.map((term) => test(study, term));
    if (this.state) tests.push((trial) => trial.state === this.state);
    const brushes = [...this.brushes.values()];
    return study.points
      .filter((point) => brushes.every(({ holds }) => holds(point)))
      .flatMap((point) => point.trials.filter((trial) => tests.every((passes) => passes(trial))))
      .sort((a, b) => a.number - b.number);
  }
}
