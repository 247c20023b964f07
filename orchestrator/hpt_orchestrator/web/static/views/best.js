// The best result against the time spent to find it. A long flat end says that it is time to stop.

import { progress } from "../data/usage.js";
import { fill, h } from "../page/dom.js";
import { count, percent, short, timeUnit, whole } from "../page/format.js";
import { card, checkbox } from "../page/parts.js";
import { Plot, axis, dots, lines, literal, sample, scale } from "../page/plot.js";
import { colour } from "../page/theme.js";
import { drawnLazily } from "../page/timing.js";

const MOST_DOTS = 600;

function addResult(study, trace, { point, spent }, unit) {
  const label = `${study.title(point)} of ${literal(study.name)}<br>${short(point.values[0], 6)}`;
  trace.add(spent / unit, point.values[0], label, study.pointAddress(point));
}

/** Returns the traces of a study's `progress`: a line that steps at each record, and their dots. */
export function staircase(study, { records, total }, unit, name, tone) {
  const steps = lines(name, colour(tone), 2, { shape: "hv" });
  const marks = dots(`${name} records`, colour(tone), 7);
  for (const one of records) for (const trace of [steps, marks]) addResult(study, trace, one, unit);
  if (records.length) addResult(study, steps, { ...records.at(-1), spent: total }, unit);
  return [steps, marks];
}

export function bestView(study, signal) {
  study.choices.best ??= { log: false };
  const choices = study.choices.best;
  const log = checkbox("Log scale", choices.log, (checked) => {
    choices.log = checked;
    redraw();
  });
  const [plot, note] = [new Plot("The best result against time spent", signal), h("p.note")];
  const element = card("best", "Best so far", log, plot.element, note);

  const redraw = drawnLazily(element, signal, async () => {
    const {
      gpus,
      objectives: [{ metric }],
    } = study.info;
    const { ranked, isFiltered } = study.selection;
    const { results: found, records, total } = progress(study, ranked, gpus ? "gpu" : "time");
    const [unit, length] = timeUnit(total);
    log.hidden = note.hidden = !found.length;
    if (!found.length) return plot.say(study.noResult);

    const others = dots("points", colour("succeeded", found.length > 200 ? 0.35 : 0.6), 6);
    for (const one of sample(found, MOST_DOTS)) addResult(study, others, one, length);
    const leader = records.at(-1);
    fill(
      note,
      total > 0 &&
        `The best${isFiltered ? " that passes the filter" : ""} was found after ${percent(leader.spent / total)} of the study's time. `,
      study.info.inDoubt && !isFiltered && "It is in doubt. ",
      found.length > MOST_DOTS &&
        `The dots are ${whole(MOST_DOTS)} of ${count(found.length, "result")}.`,
    );
    const xaxis = axis(`${gpus ? "GPU" : "training"} ${unit}`, { rangemode: "tozero" });
    const yaxis = axis(metric, scale(choices.log));
    await plot.draw(
      [others, ...staircase(study, { records, total }, length, "best", "best")],
      { xaxis, yaxis },
      choices.log,
    );
  });

  const update = () => {
    element.hidden = !study.info.objectives.length;
    if (!element.hidden) redraw();
  };
  return { element, update };
}
