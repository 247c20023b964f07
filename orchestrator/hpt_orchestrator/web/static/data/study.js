// One study as the page knows it. After the first answer, the server sends only what changed.
// Points' scores and their order come from the server too (model/ranking.py), unless a filter
// leaves out some repeats (selection.js).

import { address, link, noteAddress } from "../page/addresses.js";
import { h } from "../page/dom.js";
import { setTrail } from "../page/parts.js";
import { backend } from "./backend.js";
import { readFilter } from "./filter.js";
import { select } from "./selection.js";

const CONFIRMATION_MS = 5000;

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
  confirmation = null;
  confirmationDue = 0;
  failures = { shared: [], groups: [] };
  trialsByNumber = new Map();
  pointsByNumber = new Map();
  trials = [];
  points = [];
  /** The points that have a score, best first. */
  ranked = [];
  pointRows = new Map();
  /** By a point's number, its place in `ranked`. */
  ranks = new Map();
  /** The names of its metrics: the objectives, and then the likeliest to be wanted. */
  metrics = [];
  filter = { text: "", state: "" };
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
    [this.cursor, this.now, this.readOnly] = [answer.cursor, answer.now, answer.readOnly];
    if (!answer.study) return false;
    if (answer.whole) {
      [this.trialsByNumber, this.pointRows, this.insights] = [new Map(), new Map(), null];
    }
    for (const row of answer.trials)
      this.trialsByNumber.set(row.number, readTrial(row, answer.cursor));
    for (const row of answer.points) this.pointRows.set(row[0], row);
    if (answer.ranked) this.ranks = new Map(answer.ranked.map((point, rank) => [point, rank]));
    this.info = answer.study;
    this.failures = answer.failures ?? this.failures;
    this.trials = [...this.trialsByNumber.values()].sort((a, b) => a.number - b.number);
    const counts = { ...this.info.counts };
    this.info = { ...this.info, counts };
    for (const { ownState } of this.trials.filter((trial) => trial.excluded)) {
      counts[ownState] -= 1;
      counts.excluded = (counts.excluded ?? 0) + 1;
    }
    this.points = [...Map.groupBy(this.trials, (trial) => trial.point)].map(([number, trials]) => {
      const [, lead, state, complete, values] = this.pointRows.get(number);
      const scores = {
        complete,
        values: values.map(Number),
        rank: this.ranks.get(number) ?? Infinity,
      };
      return { number, trials, lead: this.trialsByNumber.get(lead), state, ...scores };
    });
    this.ranked = this.points.filter(({ rank }) => rank < Infinity).sort((a, b) => a.rank - b.rank);
    this.pointsByNumber = new Map(this.points.map((point) => [point.number, point]));
    this.metrics = answer.metrics;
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

  /** It is another study's, so no change of this one tells when to ask. */
  async refreshConfirmation() {
    const start = performance.now();
    if (start < this.confirmationDue) return;
    this.confirmation = await backend.call("confirmation", { study: this.name });
    // The server looks through all its studies, which on a large service takes long.
    this.confirmationDue = start + Math.max(CONFIRMATION_MS, 50 * (performance.now() - start));
  }

  trial(number) {
    return this.trialsByNumber.get(number);
  }

  point(number) {
    return this.pointsByNumber.get(number);
  }

  versionOf(trial) {
    return this.info.revisions.findLast((one) => one.firstTrial <= trial.number)?.version ?? 1;
  }

  changeFilter(changes) {
    this.filter = { ...this.filter, ...changes };
    noteAddress(this.addressKeys);
  }

  /** What passes the filter (see selection.js), with the filter's `terms` and `problems`. */
  get selection() {
    const { filter, trials } = this;
    if (this.selected?.filter !== filter || this.selected.trials !== trials) {
      const read = readFilter(this, filter.text);
      const ofState = filter.state ? [{ passes: (trial) => trial.state === filter.state }] : [];
      const selection = select(this, [...read.terms, ...ofState]);
      if (!selection.trials.length && !read.problems.length && read.terms.length > 1) {
        read.problems.push(
          "No trial passes all these terms at once. For either of two, put `or` between them.",
        );
      }
      this.selected = { filter, trials, selection: { ...selection, ...read } };
    }
    return this.selected.selection;
  }

  get bestPoint() {
    return this.trial(this.info.best)?.point;
  }

  /** Returns the tag for a trial of the study's best point. */
  bestTag(trial) {
    if (trial.point !== this.bestPoint || trial.excluded) return null;
    return h("span.tag", this.info.inDoubt ? "best, in doubt" : "best");
  }

  /** What a legend calls the first of the selection. */
  get bestLabel() {
    if (this.selection.isFiltered) return "best that passes the filter";
    return this.info.inDoubt ? "best, in doubt" : "best";
  }

  get noSuccess() {
    return `No trial ${this.info.counts.excluded ? "that is not excluded " : ""}has succeeded.`;
  }

  get noResult() {
    return this.selection.isFiltered
      ? "No trial that passes the filter has succeeded."
      : this.noSuccess;
  }

  get noTrials() {
    return this.trials.length ? "No trial passes the filter." : "There are no trials yet.";
  }

  get addressKeys() {
    return { study: this.name, filter: this.filter.text, state: this.filter.state };
  }

  get address() {
    return address(this.addressKeys);
  }

  trialAddress(trial) {
    return address({ study: this.name, trial });
  }

  trialLink(number, label = number) {
    return link(this.trialAddress(number), label);
  }

  /** With no repeats, a point is known by its trial. */
  pointAddress(point) {
    if (this.info.repeats === 1) return this.trialAddress(point.lead.number);
    return address({ study: this.name, point: point.number });
  }

  title(point) {
    return this.info.repeats > 1 ? `Point ${point.number}` : `Trial ${point.lead.number}`;
  }

  /** Returns a trial as views/curves.js takes it. */
  curveOf(trial) {
    return {
      trials: [trial],
      title: `Trial ${trial.number}`,
      href: this.trialAddress(trial.number),
    };
  }

  /** `page` is the title of one of its pages other than its own. */
  setTrail(page) {
    setTrail(backend.live && ["Studies", "#"], [this.name, page && this.address], page && [page]);
  }

  attemptSeconds({ start, end, waited }) {
    return start === null ? 0 : Math.max((end ?? this.now) - start - waited, 0);
  }

  seconds(trial) {
    return trial.attempts.reduce((sum, attempt) => sum + this.attemptSeconds(attempt), 0);
  }
}
