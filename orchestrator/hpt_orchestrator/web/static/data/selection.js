// The trials that pass the filter, and the points and the ranking that they make.
// Every view below the filter draws this, and not the study.

const mean = (values) => values.reduce((sum, value) => sum + value / values.length, 0);

/** Returns the trials that count in a mean. */
export const counted = (trials) => trials.filter((trial) => trial.state === "succeeded");

/** Returns the trials in a point's mean curve. One that broke off would put a step in it. */
export function averaged({ trials }) {
  const without = (some, ...states) => {
    const rest = some.filter(({ state }) => !states.includes(state));
    return rest.length ? rest : some;
  };
  return without(without(trials, "excluded"), "failed", "stopped");
}

/** Returns a point's score, or the last value of one that was cut short. */
export function drawnValue(point, at) {
  const isCutShort = ["pruned", "paused"].includes(point.state);
  return point.values[at] ?? (isCutShort ? point.lead.values[at] : undefined);
}

/** Returns {mean, std, interval} of what `read` finds in the trials that count. */
export function estimate(study, trials, read) {
  const values = counted(trials)
    .map(read)
    .filter((value) => value !== undefined);
  if (!values.length) return {};
  const centre = values.every((value) => value === values[0]) ? values[0] : mean(values);
  if (values.length === 1 || !Number.isFinite(centre)) return { mean: centre };
  const std = Math.hypot(...values.map((value) => value - centre)) / Math.sqrt(values.length - 1);
  const reach = (study.info.tQuantiles[values.length - 2] * std) / Math.sqrt(values.length);
  return { mean: centre, std, interval: [centre - reach, centre + reach] };
}

/** Times this, a lower value is the better one. So it is also the way to sort the best first. */
export const lossSign = (goal) => (goal === "maximize" ? -1 : 1);

function losses(study, { values }) {
  return study.info.objectives.map(({ goal }, at) => lossSign(goal) * values[at]);
}

/** Returns the points of `ranked` that no other beats in one objective at no cost in another. */
export function front(study, ranked) {
  const kept = [];
  for (const point of ranked.filter(({ complete }) => complete === ranked[0].complete)) {
    const own = losses(study, point);
    const beats = ([other]) =>
      other.every((loss, at) => loss <= own[at]) && other.some((loss, at) => loss < own[at]);
    // In this order a point can only be beaten by an earlier one.
    if (!kept.findLast(beats)) kept.push([own, point]);
  }
  return kept.map(([, point]) => point);
}

/** Returns the point as if it had only these of its trials. */
function narrowed(study, point, trials) {
  if (trials.length === point.trials.length) return { ...point };
  const done = counted(trials);
  const score = (_, at) => estimate(study, trials, (trial) => trial.values[at]).mean;
  return {
    ...point,
    trials,
    isPart: true,
    lead: done[0] ?? trials[0],
    state: (trials.find((trial) => trial.state !== "succeeded") ?? trials[0]).state,
    values: done.length ? study.info.objectives.map(score) : [],
  };
}

/** Sorts as model/ranking.py does. A point is complete if no other has more runs left. */
function rankAnew(study, scored) {
  const runs = (point) => counted(point.trials).length;
  const most = Math.max(...scored.map(runs));
  for (const point of scored) point.complete = runs(point) === most;
  const keys = new Map(
    scored.map((one) => [one, [!one.complete, ...losses(study, one), one.number]]),
  );
  scored.sort((a, b) =>
    keys
      .get(a)
      .map((key, at) => key - keys.get(b)[at])
      .find(Boolean),
  );
}

/** A trial must pass all the `terms`. One about a mean judges what the others leave of a point. */
export function select(study, terms) {
  if (!terms.length) {
    const { trials, points, ranked } = study;
    return { trials, points, ranked, isFiltered: false, hasParts: false };
  }
  const passing = study.trials.filter((trial) =>
    terms.every((one) => one.ofPoint || one.passes(trial)),
  );
  const points = [...Map.groupBy(passing, (trial) => trial.point)]
    .map(([number, own]) => narrowed(study, study.point(number), own))
    .filter((point) => terms.every(({ ofPoint, holds }) => !ofPoint || holds(ofPoint(point))));
  const trials = points.flatMap((point) => point.trials).sort((a, b) => a.number - b.number);
  const hasParts = points.some((point) => point.isPart);
  const ranked = points.filter((point) => point.values.length);
  if (hasParts) rankAnew(study, ranked);
  else ranked.sort((a, b) => a.rank - b.rank);
  const ranks = new Map(ranked.map((point, rank) => [point, rank]));
  for (const point of points) point.rank = ranks.get(point) ?? Infinity;
  return { trials, points, ranked, isFiltered: true, hasParts };
}
