// How a study has used its time.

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
  const freeAt = [];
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
  if (study.info.state === "running") last = Math.max(last, study.now);
  const slots = Math.max(freeAt.length, study.info.parallel);
  const idle = Math.max(slots * (last - first) - busy - queued, 0);
  return { spans, slots, first, last, busy, queued, idle };
}

/** Returns the trial-seconds that the whole study had spent when each trial ended, and in all. */
export function spending(study) {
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
