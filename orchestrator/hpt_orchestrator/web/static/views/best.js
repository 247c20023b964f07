// The best result against the time spent to find it. A long flat end says that it is time to stop.

import { progress } from "../data/usage.js";
import { fill, h } from "../page/dom.js";
import { count, percent, short, timeUnit, whole } from "../page/format.js";
import { card, checkbox } from "../page/parts.js";
import { Plot, axis, dots, lines, sample, scale } from "../page/plot.js";
import { colour } from "../page/theme.js";
import { drawnLazily } from "../page/timing.js";

const MOST_DOTS = 600;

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
    const {
      results: found,
      records: leaders,
      total,
    } = progress(study, ranked, gpus ? "gpu" : "time");
    const [unit, length] = timeUnit(total);
    log.hidden = !found.length;
    if (!found.length) return plot.say(study.noResult);

    const others = dots("points", colour("succeeded", found.length > 200 ? 0.35 : 0.6), 6);
    const steps = lines("best", colour("best"), 2, { shape: "hv" });
    const records = dots("records", colour("best"), 7);
    const add = (trace, { point, spent }) => {
      const label = `${study.title(point)}<br>${short(point.values[0], 6)}`;
      trace.add(spent / length, point.values[0], label, study.pointAddress(point));
    };
    for (const one of leaders) for (const trace of [steps, records]) add(trace, one);
    const leader = leaders.at(-1);
    add(steps, { ...leader, spent: total });
    for (const one of sample(found, MOST_DOTS)) add(others, one);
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
    // Plotly would pad a single value by 1 either way, whatever its magnitude.
    const [only] = leader.point.values;
    if (only && found.every(({ point }) => point.values[0] === only) && !choices.log) {
      yaxis.range = [only - 0.05 * Math.abs(only), only + 0.05 * Math.abs(only)];
    }
    await plot.draw([others, steps, records], { xaxis, yaxis }, choices.log);
  });

  const update = () => {
    element.hidden = !study.info.objectives.length;
    if (!element.hidden) redraw();
  };
  return { element, update };
}
