// One study as the page knows it. After the first answer, the server sends only what changed.
// Points' scores and their order come from the server too (model/ranking.py).

import { backend } from "./backend.js";
import { Filter } from "./filter.js";

/** Users choose these keys, and may choose "constructor". */
const bare = (entries) => Object.setPrototypeOf(Object.fromEntries(entries), null);

function readTrial(row, version) {
  return {
    ...row,
    version,
    // So that no view takes an excluded trial for a result.
    state: row.excluded ? "excluded" : row.state,
    ownState: row.state,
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

export class Study {
  cursor = "";
  info = null;
  insights = null;
  failures = { shared: [], groups: [], moreGroups: 0 };
  byNumber = new Map();
  trials = [];
  points = [];
  /** The points that have a score, best first. */
  ranked = [];
  pointRows = new Map();
  /** By a point's number, its place in `ranked`. */
  ranks = new Map();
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
    if (answer.whole) {
      [this.byNumber, this.pointRows, this.insights] = [new Map(), new Map(), null];
    }
    for (const row of answer.trials) this.byNumber.set(row.number, readTrial(row, answer.cursor));
    for (const row of answer.points) this.pointRows.set(row[0], row);
    if (answer.ranked) this.ranks = new Map(answer.ranked.map((point, rank) => [point, rank]));
    this.info = answer.study;
    this.failures = answer.failures ?? this.failures;
    this.trials = [...this.byNumber.values()].sort((a, b) => a.number - b.number);
    const counts = (this.info.counts = { ...this.info.counts });
    for (const { ownState } of this.trials.filter((trial) => trial.excluded)) {
      counts[ownState] -= 1;
      counts.excluded = (counts.excluded ?? 0) + 1;
    }
    const groups = new Map();
    for (const trial of this.trials) {
      if (!groups.has(trial.point)) groups.set(trial.point, []);
      groups.get(trial.point).push(trial);
    }
    this.points = [...groups].map(([number, trials]) => {
      const [, lead, state, complete, values] = this.pointRows.get(number);
      const scores = { complete, values: values.map(Number), rank: this.rank(number) };
      return { number, trials, lead: this.byNumber.get(lead), state, ...scores };
    });
    this.ranked = this.points.filter(({ rank }) => rank < Infinity).sort((a, b) => a.rank - b.rank);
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

  /** Returns 0 for the best point's number, and Infinity for one with no score. */
  rank(point) {
    return this.ranks.get(point) ?? Infinity;
  }

  get bestPoint() {
    return this.byNumber.get(this.info.best)?.point;
  }

  /** Returns the tag for a trial of the best point. */
  bestTag(trial) {
    if (trial.point !== this.bestPoint || trial.excluded) return null;
    return this.info.inDoubt ? "best, in doubt" : "best";
  }

  get noResult() {
    return `No trial ${this.info.counts.excluded ? "that is not excluded " : ""}has succeeded.`;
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
