// Which metrics the tables show. The reader's choices are remembered, and hold for every study.

import { stored } from "../page/stored.js";
import { lossSign } from "./selection.js";

const SHOWN_UNASKED = 4;
const choices = stored("hpt-columns");
const chosen = () => new Map(JSON.parse(choices.get() ?? "[]"));

/** Returns the metrics that may have a column. Objectives always have one. */
export function optionalMetrics(study) {
  const objectives = study.info.objectives.map(({ metric }) => metric);
  return study.metrics.filter((name) => !objectives.includes(name));
}

export function shownMetrics(study) {
  const [known, unasked] = [chosen(), study.info.objectives.length ? 0 : SHOWN_UNASKED];
  return optionalMetrics(study).filter((name, at) => known.get(name) ?? at < unasked);
}

/** Returns each objective and then these metrics, as {name, read, firstWay}. `read` takes a trial. */
export function scoresOf(study, metrics) {
  return [
    ...study.info.objectives.map(({ metric, goal }, at) => ({
      name: metric,
      read: (trial) => trial.values[at],
      firstWay: lossSign(goal),
    })),
    ...metrics.map((name) => ({ name, read: (trial) => trial.metrics[name] })),
  ];
}

/** A script may report a metric under the name of a parameter, such as a scheduled `lr`. */
export const metricLabel = (parameters, name) => (parameters.has(name) ? `reported.${name}` : name);

export function showMetric(name, shown) {
  choices.set(JSON.stringify([...chosen().set(name, shown)]));
}
