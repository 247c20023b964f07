// Learning curves, of a whole study or of one trial.

import { Curves } from "../data/curves.js";
import { fill, h } from "../page/dom.js";
import { count, short, whole } from "../page/format.js";
import { card, checkbox, key, menu } from "../page/parts.js";
import { Plot, Trace, axis, dots, lines, sample, scale } from "../page/plot.js";
import { colour } from "../page/theme.js";
import { drawnLazily } from "../page/timing.js";

const USUAL = 150;
const STEPS_IN_ALL = 12000;
const LAYERS = [
  "excluded",
  "succeeded",
  "stopped",
  "paused",
  "pending",
  "pruned",
  "failed",
  "running",
  "best",
];

/** Returns the curves that could be drawn, each as {trials, title, layer, rank}. */
function candidates(study, means) {
  const passing = new Set(study.filter.apply(study));
  const best = study.bestPoint;
  const describe = (one, trials, title) => {
    const layer = trials[0].point === best && one.state === "succeeded" ? "best" : one.state;
    const rank = one.state === "succeeded" ? study.rank(trials[0].point) : Infinity;
    return { trials, title, layer: LAYERS.includes(layer) ? layer : "stopped", rank };
  };
  if (!means) return [...passing].map((trial) => describe(trial, [trial], `Trial ${trial.number}`));
  const points = study.points.filter((point) => point.trials.some((trial) => passing.has(trial)));
  return points.map((point) => {
    // A mean leaves out excluded repeats, unless there are no others.
    const kept = point.trials.filter((trial) => !trial.excluded);
    const one = kept.length && point.state === "excluded" ? point.lead : point;
    return describe(one, kept.length ? kept : point.trials, study.title(point));
  });
}

/** Of too many, keeps the best, those that run, and an even sample of the rest. */
function choose(all, which) {
  const leaders = all.filter((one) => one.rank < Infinity).sort((a, b) => a.rank - b.rank);
  if (which === "best") return leaders.slice(0, 10);
  if (which === "all" || all.length <= USUAL) return all;
  const ofLayer = (layer) =>
    sample(
      all.filter((one) => one.layer === layer),
      USUAL / 3,
    );
  const kept = new Set([...ofLayer("best"), ...leaders.slice(0, USUAL / 5), ...ofLayer("running")]);
  return [
    ...kept,
    ...sample(
      all.filter((one) => !kept.has(one)),
      USUAL - kept.size,
    ),
  ];
}

function addBand(band, { steps, lows, highs }) {
  const finite = steps.map((_, at) => at).filter((at) => Number.isFinite(lows[at] + highs[at]));
  for (const at of finite) band.add(steps[at], highs[at]);
  for (const at of finite.reverse()) band.add(steps[at], lows[at]);
  band.lift();
}

function traces(shown, curves, alone) {
  const crowd = Math.min(Math.max(4 / Math.sqrt(shown.length), 0.05), 0.9);
  const broken = dots("not finite", colour("failed"), 8, { symbol: "x" });
  const found = LAYERS.flatMap((layer) => {
    const strong = alone || layer === "best" || layer === "running";
    const tone = colour(layer, strong ? 1 : layer === "succeeded" ? crowd : Math.sqrt(crowd));
    const dotted = ["pruned", "excluded"].includes(layer) && !alone && shown.length <= USUAL;
    const dash = dotted ? "3px,2px" : "solid";
    const line = lines(layer, tone, layer === "best" ? 2.4 : strong ? 1.8 : 1.2, { dash });
    const ends = dots(`${layer} ends`, tone, strong ? 7 : 5, {
      symbol: layer === "pruned" ? "circle-open" : "circle",
    });
    const fillcolor = colour(layer, strong ? 0.25 : 0.2 * crowd);
    const band = new Trace(`${layer} band`, {
      mode: "none",
      fill: "toself",
      fillcolor,
      hoverinfo: "skip",
    });
    shown.forEach(({ title, trials, layer: own }, index) => {
      if (own !== layer) return;
      const { steps, values, lows } = curves[index];
      const trial = alone ? null : trials[0].number;
      let last = null;
      steps.forEach((step, at) => {
        const label = `${title}, ${layer}<br>${short(values[at], 5)} at step ${step}`;
        if (Number.isFinite(values[at]))
          return line.add(...(last = [step, values[at], label, trial]));
        line.lift();
        // A non-finite value cannot be plotted, so it is marked at the height of the last finite
        // one.
        const height = last?.[1] ?? values.find(Number.isFinite);
        if (at === 0 || Number.isFinite(values[at - 1])) broken.add(step, height, label, trial);
      });
      line.lift();
      if (last) ends.add(...last);
      if (lows) addBand(band, curves[index]);
    });
    return [band, line, ends];
  });
  return [...found, broken];
}

/** With a trial's number, it shows that trial alone. */
export function curvesView(study, signal, number = null) {
  const alone = number !== null;
  const choices = (study.choices.curves ??= {
    metric: null,
    log: false,
    means: true,
    which: "usual",
  });
  const store = alone ? new Curves(study) : (study.curves ??= new Curves(study));
  const set = (name) => (value) => {
    choices[name] = value;
    update();
  };
  const [metrics, which] = [menu("Metric", set("metric")), menu("Which curves", set("which"))];
  const means = checkbox("Mean of repeats", choices.means, set("means"));
  const log = checkbox("Log scale", choices.log, set("log"));
  const plot = new Plot(
    study,
    "Learning curves. The table of trials has their last values.",
    signal,
    ".tall",
  );
  const [legend, note] = [h("div.row"), h("span.note.end")];
  const element = card(
    "curves",
    "Learning curves",
    [means, log, which, metrics],
    plot.element,
    h("div.row", legend, note),
  );
  means.hidden = which.hidden = true;

  async function draw() {
    const trial = study.byNumber.get(number);
    const names = study.metrics.filter((name) => !alone || name in trial.metrics);
    const metric = names.includes(choices.metric) ? choices.metric : names[0];
    metrics.offer(
      names.map((name) => [name, name]),
      metric,
    );
    metrics.hidden = log.hidden = !names.length;
    means.hidden = alone || study.info.repeats === 1 || !names.length;
    const averaged = !means.hidden && choices.means;
    const layer = LAYERS.includes(trial?.state) ? trial.state : "stopped";
    const every = alone
      ? [{ trials: [trial], title: `Trial ${number}`, layer }]
      : candidates(study, averaged);
    const all = every.filter(({ trials }) => trials.some((one) => metric in one.metrics));
    const options = [
      ["usual", all.length > USUAL ? `A sample of ${USUAL}` : "All curves"],
      ["best", "The best 10"],
    ];
    if (all.length > USUAL || choices.which === "all")
      options.push(["all", `All ${whole(all.length)}`]);
    which.offer(options, choices.which);
    which.hidden = alone || (all.length <= 10 && choices.which === "usual");
    const shown = alone ? all : choose(all, choices.which);
    // In powers of two, so that one more trial does not change what is asked of all the others.
    const most = Math.min(
      Math.max(2 ** Math.round(Math.log2(STEPS_IN_ALL / shown.length)), 16),
      1024,
    );
    const curves = await store.get(
      metric,
      shown.map(({ trials }) => trials),
      most,
    );
    const diverged = curves.some(({ values }) => !values.every(Number.isFinite));
    const layers = alone
      ? []
      : LAYERS.filter((name) => shown.some((one) => one.layer === name)).reverse();
    fill(
      legend,
      layers.map((name) => key(name)),
      diverged && h("span.note", "× not finite"),
    );
    fill(
      note,
      shown.length < all.length && `${whole(shown.length)} of ${count(all.length, "curve")}. `,
      averaged && "A band spans a point's repeats. ",
      shown.length > 0 &&
        `${alone ? "" : "Click to open a trial. "}Drag to zoom, and double-click to go back.`,
    );
    if (!shown.length)
      return plot.say(
        names.length ? "No such trial has reported this metric." : "Nothing has been reported.",
      );
    if (!curves.some(({ values }) => values.some(Number.isFinite)))
      return plot.say("No value of this metric is finite.");
    const layout = { xaxis: axis("step"), yaxis: axis(metric, scale(choices.log)) };
    await plot.draw(traces(shown, curves, alone), layout, `${metric} ${choices.log}`);
  }

  const update = drawnLazily(element, signal, draw);
  return { element, update };
}
