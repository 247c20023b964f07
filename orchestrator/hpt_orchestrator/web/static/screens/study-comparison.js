// Chosen studies on one plot of best against cost, above what `hpt compare` prints.

import { backend, failure } from "../data/backend.js";
import { Study } from "../data/study.js";
import { progress } from "../data/usage.js";
import { address, link } from "../page/addresses.js";
import { fill, h } from "../page/dom.js";
import {
  apart,
  count,
  duration,
  goalInWords,
  short,
  span,
  timeUnit,
  whole,
} from "../page/format.js";
import {
  card,
  checkbox,
  empty,
  key,
  menu,
  prose,
  remark,
  setTrail,
  state,
  setter,
} from "../page/parts.js";
import { MOST_COMPARED, series, tooMany } from "../page/picking.js";
import { Plot, axis, literal, scale } from "../page/plot.js";
import { sideBySide } from "../page/tables.js";
import { drawnLazily } from "../page/timing.js";
import { staircase } from "../views/best.js";
import { follow } from "./live-view.js";

const COSTS = { gpu: "GPU time", time: "Training time", trials: "Trials" };
const goalOf = ({ info }) => info.objectives.slice(0, 1).map(goalInWords)[0];

function costPlot(studies, signal) {
  const choices = { goal: null, cost: null, log: false };
  const set = setter(choices, () => update());
  const [goals, costs] = [menu("Objective", set("goal")), menu("Cost", set("cost"))];
  const [plot, legend] = [
    new Plot("Each study's best against its cost", signal, ".tall"),
    h("div.row"),
  ];
  const controls = [checkbox("Log scale", false, set("log")), goals, costs];
  const element = card("best", "Best against cost", controls, plot.element, legend);

  const update = drawnLazily(element, signal, async () => {
    const offered = [...new Set(studies.map(goalOf).filter(Boolean))];
    const goal = offered.includes(choices.goal) ? choices.goal : offered[0];
    goals.offer(
      offered.map((one) => [one, one]),
      goal,
    );
    goals.hidden = offered.length < 2;
    const shown = studies.filter((study) => goal && goalOf(study) === goal);
    const kinds = Object.keys(COSTS).filter(
      (one) => one !== "gpu" || shown.every(({ info }) => info.gpus),
    );
    const cost = kinds.includes(choices.cost) ? choices.cost : kinds[0];
    costs.offer(
      kinds.map((one) => [one, COSTS[one]]),
      cost,
    );
    const tone = (study) => series(studies.indexOf(study));
    const left = studies.filter((study) => !shown.includes(study)).map(({ name }) => name);
    fill(
      legend,
      shown.map((study) =>
        key(tone(study), study.name + (study.ranked.length ? "" : " (no result)")),
      ),
      left.length > 0 &&
        h("span.note.end", `Not drawn, since the objective differs: ${left.join(", ")}.`),
    );
    const found = shown.map((study) => ({ study, ...progress(study, study.ranked, cost) }));
    if (!found.some(({ records }) => records.length)) return plot.say("None of them has a best.");
    const [unit, length] =
      cost === "trials" ? [null, 1] : timeUnit(Math.max(...found.map(({ total }) => total)));
    const traces = found.flatMap(({ study, ...own }) =>
      staircase(study, own, length, literal(study.name), tone(study)),
    );
    const layout = {
      xaxis: axis(unit ? `${cost === "gpu" ? "GPU" : "training"} ${unit}` : "trials", {
        rangemode: "tozero",
      }),
      yaxis: axis(shown[0].info.objectives[0].metric, scale(choices.log)),
    };
    await plot.draw(traces, layout, `${goal} ${cost} ${choices.log}`);
  });
  return { element, update };
}

function source(study, best) {
  const point = study.point(best.point);
  if (!point) return null;
  const runs = best.runs > 1 && `, ${count(best.runs, "run")}`;
  return [link(study.pointAddress(point), study.title(point)), runs];
}

function table(studies, { studies: compared, differences }) {
  const row = (name, read, show) => {
    const values = compared.map((one, at) => read(one, studies[at]) ?? null);
    const shown = values.map(
      (value, at) => value !== null && show?.(value, compared[at], studies[at]),
    );
    return { name, values, shown: show && shown };
  };
  const score = apart(compared.flatMap(({ best }) => best?.values.map(Number) ?? []));
  const scores = (_, { best, rank }) => [
    best.values.map((value) => score(Number(value))).join(", "),
    rank === 1 && h("span.tag", "best score"),
    best.warnings.length > 0 && " (in doubt)",
  ];
  const names = new Set(compared.flatMap(({ best }) => Object.keys(best?.params ?? {})));
  const parameter = (name) =>
    row(name, ({ best }) => (best && Object.hasOwn(best.params, name) ? best.params[name] : null));
  const results = [
    row("State", (_, { info }) => info.state, state),
    row("Objective", (_, { info }) => info.objectives.map(goalInWords).join(", ") || null),
    row("Best", ({ best }) => best?.values.join(), scores),
    row("95% interval", ({ best }) => span(best?.interval?.map(Number)) || null),
    row(
      "From",
      ({ best }) => best?.point,
      (_, { best }, study) => source(study, best),
    ),
  ];
  const costs = [
    row("Trials", ({ cost }) => cost.trials, whole),
    row("Steps", ({ cost }) => cost.steps, whole),
    row("Training time", ({ cost }) => cost.seconds, duration),
    row(
      "GPU hours",
      ({ cost }) => cost.gpu_hours,
      (hours) => short(hours, 3),
    ),
  ];
  return sideBySide(
    studies.map(({ name }) => link(address({ study: name }), name)),
    [
      ["Result", results],
      ["The best's parameters", [...names].map(parameter)],
      ["Cost", costs],
      ["Where their definitions differ", differences.map(([name, values]) => ({ name, values }))],
    ],
  );
}

export function showStudyComparison(main, names, signal) {
  const title = `${whole(names.length)} studies side by side`;
  setTrail(["Studies", "#"], [title]);
  main.append(h("h1", title));
  if (names.length > MOST_COMPARED) return main.append(h("div.card", empty(tooMany("studies"))));
  const studies = names.map((name) => new Study(name));
  const [plot, figures, doubts] = [costPlot(studies, signal), h("div.scroll"), h("div.stack")];
  const luck = prose("A search's best is partly luck. `hpt confirm` measures it on fresh seeds.");
  const details = card("side-by-side", "Side by side", null, figures, doubts, h("div.note", luck));
  let due = false;
  follow(main, studies, signal, [plot.element, details], async (changed) => {
    due ||= changed;
    if (!due) return;
    const comparison = await backend.call("compare", { studies: names });
    if (comparison.studies.length < names.length)
      throw failure(404, "Two of these names mean one study.");
    due = false;
    fill(figures, table(studies, comparison));
    const warned = ({ name, best }) =>
      best?.warnings.map((text) => remark("pending", name, prose(text)));
    fill(doubts, comparison.studies.map(warned));
    plot.update();
  });
}
