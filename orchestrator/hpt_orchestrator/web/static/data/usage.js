// How a study has used its time.

/** Returns for how long the study has run, without the time between its runs. */
export function secondsRun({ info: { runSeconds, readTime }, now }) {
  return runSeconds === null ? null : runSeconds + (readTime === null ? 0 : now - readTime);
}

/**
 * Moves spans earlier, so as to cut out the time between the study's runs, and returns that time.
 * Only its sum is known, so it is taken from the longest stretches with no attempt.
 */
function closeGaps(study, spans) {
  const gaps = [];
  let reached = spans[0]?.created;
  for (const span of spans) {
    gaps.push([span, span.created - reached]);
    reached = Math.max(reached, span.end);
  }
  const end = study.info.state === "running" ? study.now : reached;
  let excess = end - study.info.createTime - (secondsRun(study) ?? Infinity);
  const cuts = new Map();
  for (const [span, gap] of gaps.filter(([, gap]) => gap > 1).sort((a, b) => b[1] - a[1])) {
    if (excess > 1) cuts.set(span, Math.min(gap, excess));
    excess -= gap;
  }
  let shift = 0;
  for (const span of spans) {
    shift += cuts.get(span) ?? 0;
    for (const time of ["created", "start", "end"]) span[time] -= shift;
  }
  return shift;
}

/** Lays attempts out in slots. Which one an attempt had is not stored, so it gets the first free. */
export function schedule(study) {
  const spans = study.trials.flatMap((trial) =>
    trial.attempts.map((attempt, at) => {
      const end = attempt.end ?? study.now;
      const start = Math.min(attempt.start ?? end, end);
      const last = at === trial.attempts.length - 1 && !(attempt.end && trial.state === "pending");
      const created = Math.min(attempt.created ?? start, start);
      return {
        trial,
        created,
        start,
        end,
        waited: attempt.waited,
        state: last ? trial.state : "earlier",
      };
    }),
  );
  spans.sort((a, b) => a.created - b.created);
  const [freeAt, cut] = [[], closeGaps(study, spans)];
  let [first, last, busy, queued] = [spans[0]?.created ?? 0, 0, 0, 0];
  for (const span of spans) {
    span.slot = freeAt.findIndex((time) => time <= span.created);
    if (span.slot < 0 && freeAt.length < study.info.parallel) span.slot = freeAt.length;
    // Two machines' clocks may differ a little, which should not open another slot.
    if (span.slot < 0) span.slot = freeAt.findIndex((time) => time <= span.created + 2);
    if (span.slot < 0) span.slot = freeAt.length;
    freeAt[span.slot] = span.end;
    last = Math.max(last, span.end);
    busy += Math.max(span.end - span.start - span.waited, 0);
    queued += span.start - span.created + span.waited;
  }
  if (study.info.state === "running") last = Math.max(last, study.now - cut);
  const slots = Math.max(freeAt.length, study.info.parallel);
  const idle = Math.max(slots * (last - first) - busy - queued, 0);
  return { spans, slots, first, last, busy, queued, idle, cut };
}

/** Returns the trial-seconds that the whole study had spent when each trial ended, and in all. */
function spending(study) {
  const events = [];
  for (const trial of study.trials) {
    for (const attempt of trial.attempts) {
      const end = attempt.end ?? study.now;
      events.push([end - study.attemptSeconds(attempt), 1], [end, -1, trial.number]);
    }
  }
  events.sort((a, b) => a[0] - b[0]);
  const byTrial = new Map();
  let [total, running, before] = [0, 0, 0];
  for (const [time, change, number] of events) {
    total += running * (time - before);
    [running, before] = [running + change, time];
    if (change < 0) byTrial.set(number, total);
  }
  return { byTrial, total };
}

/** Returns how many trials had been trained when each ended, and in all. */
function trialCounts(study) {
  const end = (trial) => trial.attempts.at(-1).end ?? study.now;
  const trained = study.trials
    .filter(({ attempts }) => attempts.length)
    .sort((a, b) => end(a) - end(b));
  return {
    byTrial: new Map(trained.map(({ number }, at) => [number, at + 1])),
    total: trained.length,
  };
}

/**
 * Returns the `results` among ranked points, each as {point, spent}, in the order found; the
 * `records`, which beat all before them; and the `total` spent. `cost` is "trials", "time" for
 * seconds of training, or "gpu" for those times a trial's GPUs.
 */
export function progress(study, ranked, cost) {
  const { byTrial, total } = cost === "trials" ? trialCounts(study) : spending(study);
  const factor = cost === "gpu" ? study.info.gpus : 1;
  const spent = ({ trials }) =>
    factor * Math.max(...trials.map(({ number }) => byTrial.get(number) ?? 0));
  // A mean that lacks a repeat is no result yet, unless there is no other.
  const results = ranked
    .filter((point) => point.complete === ranked[0].complete)
    .map((point) => ({ point, spent: spent(point) }))
    .sort((a, b) => a.spent - b.spent);
  const records = [];
  for (const one of results) {
    const leader = records.at(-1)?.point;
    const { rank, values } = one.point;
    if (!leader || (rank < leader.rank && values[0] !== leader.values[0])) records.push(one);
  }
  return { results, records, total: factor * total };
}
