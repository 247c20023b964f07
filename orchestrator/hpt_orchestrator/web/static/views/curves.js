// Learning curves, of the trials that pass the filter or of a chosen few.

import { backend } from "../data/backend.js";
import { Curves } from "../data/curves.js";
import { averaged } from "../data/selection.js";
import { fill, h } from "../page/dom.js";
import { count, short, whole } from "../page/format.js";
import { card, checkbox, key, menu, setter } from "../page/parts.js";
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

export const layerOf = (state) => (LAYERS.includes(state) ? state : "stopped");

/** Returns the curves that could be drawn, each as {trials, title, href, layer, rank}. */
function candidates(study, means) {
  return study.selection.points.flatMap((point) => {
    const standing = (state) => {
      const rank = state === "succeeded" ? point.rank : Infinity;
      return { rank, layer: rank === 0 ? "best" : layerOf(state) };
    };
    // A report has the mean of all of a point's repeats, but not of some.
    if (!means || (point.isPart && !backend.live)) {
      return point.trials.map((trial) => ({ ...study.curveOf(trial), ...standing(trial.state) }));
    }
    const trials = averaged(point);
    const state = point.state === "excluded" ? trials[0].state : point.state;
    return {
      trials,
      title: study.title(point),
      href: study.pointAddress(point),
      ...standing(state),
    };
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

function traces(shown, curves, few) {
  const crowd = Math.min(Math.max(4 / Math.sqrt(shown.length), 0.05), 0.9);
  const broken = dots("not finite", colour("failed"), 8, { symbol: "x" });
  const layers = few ? [...new Set(shown.map(({ layer }) => layer))] : LAYERS;
  const found = layers.flatMap((layer) => {
    const strong = few || layer === "best" || layer === "running";
    const tone = colour(layer, strong ? 1 : layer === "succeeded" ? crowd : Math.sqrt(crowd));
    const dotted = ["pruned", "excluded"].includes(layer) && !few && shown.length <= USUAL;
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
    shown.forEach(({ title, href, layer: own }, index) => {
      if (own !== layer) return;
      const { steps, values, lows } = curves[index];
      let last = null;
      steps.forEach((step, at) => {
        const label = `${title}${few ? "" : `, ${layer}`}<br>${short(values[at], 6)} at step ${step}`;
        if (Number.isFinite(values[at])) {
          last = [step, values[at], label, href];
          line.add(...last);
          return;
        }
        line.lift();
        // A non-finite value cannot be plotted, so it is marked at the height of the last finite
        // one.
        const height = last?.[1] ?? values.find(Number.isFinite);
        if (at === 0 || Number.isFinite(values[at - 1])) broken.add(step, height, label, href);
      });
      line.lift();
      if (last) ends.add(...last);
      if (lows) addBand(band, curves[index]);
    });
    return [band, line, ends];
  });
  return [...found, broken];
}

/** `chosen` gives a few curves to show in place of the study's, each with its layer. */
export function curvesView(study, signal, chosen = null) {
  const few = chosen !== null;
  study.choices.curves ??= { metric: null, log: false, means: true, which: "usual" };
  study.curves ??= new Curves(study);
  const [choices, store] = [study.choices.curves, few ? new Curves(study) : study.curves];
  const set = setter(choices, () => update());
  const [metrics, which] = [menu("Metric", set("metric")), menu("Which curves", set("which"))];
  const means = checkbox("Mean of repeats", choices.means, set("means"));
  const log = checkbox("Log scale", choices.log, set("log"));
  const plot = new Plot(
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
    const canAverage = !few && study.info.repeats > 1;
    const every = few ? chosen() : candidates(study, canAverage && choices.means);
    const reports = (name) => (one) => one.trials.some((trial) => name in trial.metrics);
    const names = study.metrics
      .filter((name) => backend.metrics?.includes(name) ?? true)
      .filter((name) => !few || every.some(reports(name)));
    const metric = names.includes(choices.metric) ? choices.metric : names[0];
    metrics.offer(
      names.map((name) => [name, name]),
      metric,
    );
    metrics.hidden = log.hidden = !names.length;
    means.hidden = !canAverage || !names.length;
    const all = every.filter(reports(metric));
    const options = [
      ["usual", all.length > USUAL ? `A sample of ${USUAL}` : "All curves"],
      ["best", "The best 10"],
    ];
    if (all.length > USUAL || choices.which === "all")
      options.push(["all", `All ${whole(all.length)}`]);
    which.offer(options, choices.which);
    which.hidden = few || (all.length <= 10 && choices.which === "usual");
    const shown = few ? all : choose(all, choices.which);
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
    const layers = LAYERS.filter((name) => shown.some((one) => one.layer === name)).reverse();
    const keys = few
      ? shown.filter(({ href }) => href).map(({ layer, title }) => key(layer, title))
      : layers.map((name) => key(name, name === "best" ? study.bestLabel : name));
    fill(legend, keys, diverged && h("span.note", "× not finite"));
    const hasBands = shown.some(({ trials }) => trials.length > 1);
    const opens = hasBands || (canAverage && choices.means) ? "point" : "trial";
    fill(
      note,
      shown.length < all.length && `${whole(shown.length)} of ${count(all.length, "curve")}. `,
      backend.metrics?.length < study.metrics.length &&
        `This report has the curves of ${backend.metrics.length} of ${count(study.metrics.length, "metric")}. `,
      hasBands &&
        `A band spans a point's repeats${!few && study.selection.hasParts ? " that pass the filter" : ""}. `,
      shown.some(({ href }) => href) && `Click to open a ${opens}. `,
      shown.length > 0 && "Drag to zoom, and double-click to go back.",
    );
    if (!names.length) return plot.say("Nothing has been reported.");
    if (!shown.length)
      return plot.say(every.length ? "No such trial has reported this metric." : study.noTrials);
    if (!curves.some(({ values }) => values.some(Number.isFinite)))
      return plot.say("No value of this metric is finite.");
    const layout = { xaxis: axis("step"), yaxis: axis(metric, scale(choices.log)) };
    await plot.draw(traces(shown, curves, few), layout, `${metric} ${choices.log}`);
  }

  const update = drawnLazily(element, signal, draw);
  return { element, update };
}
