// One study as the page knows it. After the first answer, the server sends only what changed.

import { backend } from "./backend.js";
import { Filter } from "./filter.js";

const POINT_STATES = ["running", "pending", "paused", "failed", "stopped", "pruned", "succeeded"];

/** Users choose these keys, and may choose "constructor". */
const bare = (entries) => Object.setPrototypeOf(Object.fromEntries(entries), null);

function readTrial(row, version) {
  return {
    ...row,
    version,
    params: bare(Object.entries(row.params)),
    values: row.values.map(Number),
    metrics: bare(Object.entries(row.metrics).map(([name, value]) => [name, Number(value)])),
    attempts: row.attempts.map(([created, start, end, waited]) => ({
      created,
      start,
      end,
      waited,
    })),
    ended: !["pending", "running", "paused"].includes(row.state),
  };
}

function readPoint(trials, repeats) {
  const succeeded = trials.filter((trial) => trial.state === "succeeded");
  const mean = (at) =>
    succeeded.reduce((sum, trial) => sum + trial.values[at] / succeeded.length, 0);
  return {
    number: trials[0].point,
    trials,
    lead: succeeded[0] ?? trials[0],
    state:
      POINT_STATES.find((name) => trials.some((trial) => trial.state === name)) ?? trials[0].state,
    values: succeeded[0]?.values.map((_, at) => mean(at)) ?? [],
    complete: succeeded.length >= repeats,
  };
}

export class Study {
  cursor = "";
  info = null;
  insights = null;
  byNumber = new Map();
  trials = [];
  points = [];
  filter = new Filter();
  /** What the reader has chosen in each view. */
  choices = {};

  constructor(name) {
    this.name = name;
  }

  /** Returns whether anything has changed. */
  async refresh() {
    const asked = this.cursor;
    const answer = await backend.call("changes", { study: this.name, cursor: asked });
    if (asked !== this.cursor) return true; // Another call came back first.
    [this.cursor, this.now] = [answer.cursor, answer.now];
    if (!answer.study) return false;
    if (answer.whole) [this.byNumber, this.insights] = [new Map(), null];
    for (const row of answer.trials) this.byNumber.set(row.number, readTrial(row, answer.cursor));
    this.info = answer.study;
    this.trials = [...this.byNumber.values()].sort((a, b) => a.number - b.number);
    const groups = new Map();
    for (const trial of this.trials) {
      if (!groups.has(trial.point)) groups.set(trial.point, []);
      groups.get(trial.point).push(trial);
    }
    this.points = [...groups.values()].map((group) => readPoint(group, this.info.repeats));
    return true;
  }

  /** Returns whether they have changed. */
  async refreshInsights() {
    const { cursor, insights } = this;
    if (insights && !insights.stale && this.insightsCursor === cursor) return false;
    this.insights = await backend.call("insights", { study: this.name });
    this.insightsCursor = cursor;
    return JSON.stringify(this.insights) !== JSON.stringify(insights);
  }

  /** Returns the first objective's score so that lower is better, and Infinity for none. */
  loss({ values: [value] }) {
    if (!Number.isFinite(value)) return Infinity;
    return this.info.objectives[0].goal === "maximize" ? -value : value;
  }

  /** The points that have a score, best first, in the order of model/ranking.py. */
  get ranked() {
    const scored = this.points.filter((point) => Number.isFinite(point.values[0]));
    return scored.sort((a, b) => b.complete - a.complete || this.loss(a) - this.loss(b));
  }

  get bestPoint() {
    return this.byNumber.get(this.info.best)?.point;
  }

  get metrics() {
    if (!backend.live) return backend.metrics;
    const names = new Set();
    for (const trial of this.trials) for (const name in trial.metrics) names.add(name);
    const first = this.info.objectives
      .map(({ metric }) => metric)
      .filter((name) => names.has(name));
    return [...new Set([...first, ...[...names].sort()])];
  }

  /** Returns what to call a point. With no repeats it is known by its trial. */
  title(point) {
    return this.info.repeats > 1 ? `Point ${point.number}` : `Trial ${point.lead.number}`;
  }

  attemptSeconds({ start, end, waited }) {
    return start === null ? 0 : Math.max((end ?? this.now) - start - waited, 0);
  }

  seconds(trial) {
    return trial.attempts.reduce((sum, attempt) => sum + this.attemptSeconds(attempt), 0);
  }
}
