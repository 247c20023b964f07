// Thinned curves. One is fetched again only when its trials change, and then only its new end.

import { backend } from "./backend.js";

const BATCH = 250;

function read({ steps, values, lows, highs }) {
  return { steps, values: values.map(Number), lows: lows?.map(Number), highs: highs?.map(Number) };
}

function join(held, next, firstStep) {
  const kept = held.steps.findLastIndex((step) => step < firstStep) + 1;
  const joined = (column) => [...held[column].slice(0, kept), ...next[column]];
  return { steps: joined("steps"), values: joined("values") };
}

export class Curves {
  held = new Map();

  constructor(study) {
    this.study = study;
  }

  /** Returns a curve for each group of trials. */
  async get(metric, groups, most) {
    // A study that was deleted and run again has the same name and numbers.
    const subject = `${this.study.info.createTime} ${metric}`;
    if (subject !== this.subject) [this.subject, this.held] = [subject, new Map()];
    const wanted = groups.map((trials) => {
      const key = trials.map((trial) => trial.number).join();
      const version = trials.map((trial) => trial.version).join();
      const held = this.held.get(key);
      const detailed = held?.most >= most;
      // A later attempt may replace earlier steps, and what has grown too long is thinned afresh.
      const growing = trials.length === 1 && !trials[0].ended && trials[0].attempts.length === 1;
      const extend = growing && detailed && held.curve.steps.length < 2 * most;
      const firstStep = extend
        ? Math.min(held.curve.steps.at(-1) ?? 0, Number.MAX_SAFE_INTEGER)
        : 0;
      return { trials, key, version, held, firstStep, due: !detailed || held.version !== version };
    });
    const due = wanted.filter((one) => one.due);
    for (let at = 0; at < due.length; at += BATCH) {
      const batch = due.slice(at, at + BATCH);
      const answers = await backend.call("curves", {
        study: this.study.name,
        metric,
        groups: batch.map(({ trials }) => trials.map((trial) => trial.number)),
        first_steps: batch.map(({ firstStep }) => firstStep),
        max_steps: most,
      });
      batch.forEach(({ key, version, held, firstStep }, index) => {
        const next = read(answers[index]);
        // The step that we asked from is gone, so the curve was cut before it.
        if (firstStep && next.steps[0] !== firstStep) this.held.delete(key);
        else {
          const curve = firstStep ? join(held.curve, next, firstStep) : next;
          this.held.set(key, { version, most, curve });
        }
      });
    }
    if (due.some(({ key }) => !this.held.has(key))) return this.get(metric, groups, most);
    return wanted.map(({ key }) => this.held.get(key).curve);
  }
}
