// What a filter can name. A field is {name, read}, and perhaps `listed`, the values it may have.
// A mean also has `ofPoint`, which reads a point.

import { STATES } from "../page/parts.js";
import { metricLabel, scoresOf } from "./columns.js";
import { drawnValue } from "./selection.js";

/** Returns them in the order in which a name is looked up. */
export function fieldsOf(study) {
  const { objectives, axes, repeats } = study.info;
  const names = new Set(axes.map(({ name }) => name));
  for (const trial of study.trials) for (const name in trial.params) names.add(name);
  const parameters = [...names].map((name) => ({
    name,
    read: (trial) => trial.params[name],
    listed: axes.find((axis) => axis.name === name)?.choices,
    matchesWords: true,
  }));
  const scores = scoresOf(study, []);
  const means = (repeats > 1 ? objectives : []).map(({ metric }, at) => ({
    name: `mean.${metric}`,
    read: (trial) => drawnValue(study.point(trial.point), at),
    ofPoint: (point) => drawnValue(point, at),
  }));
  return [
    ...scores,
    ...parameters,
    ...means,
    ...study.metrics.map((name) => ({
      name: metricLabel(names, name),
      read: (trial) => trial.metrics[name],
    })),
    ...scores.slice(0, 1).map((score) => ({ ...score, name: "value" })),
    { name: "trial", read: (trial) => trial.number },
    { name: "point", read: (trial) => trial.point },
    { name: "state", read: (trial) => trial.state, listed: STATES, matchesWords: true },
    { name: "reason", read: (trial) => trial.reason, matchesWords: true },
    { name: "step", read: (trial) => trial.lastStep },
    { name: "time", read: (trial) => study.seconds(trial) },
    { name: "version", read: (trial) => study.versionOf(trial) },
  ];
}

/** Returns the fields that a name may mean: as typed, in any letter case, or as `lr` in `a.lr`. */
export function named(fields, text) {
  const lower = text.toLowerCase();
  const ways = [
    (name) => name === text,
    (name) => name.toLowerCase() === lower,
    (name) => name.toLowerCase().endsWith(`.${lower}`),
  ];
  const found = ways.map((is) => fields.filter(({ name }) => is(name))).find((some) => some.length);
  return (found ?? []).filter((one) => one === found.find(({ name }) => name === one.name));
}
