// The trials, a page at a time, sorted by any column.

import { metricLabel, shownMetrics } from "../data/columns.js";
import { lossSign } from "../data/selection.js";
import { link } from "../page/addresses.js";
import { h } from "../page/dom.js";
import { apart, cause, duration, short } from "../page/format.js";
import { card, state } from "../page/parts.js";
import { pickingTable } from "../page/picking.js";
import { excludeButton } from "./actions.js";
import { columnsMenu } from "./columns-menu.js";

const PAGE = 25;
const SCORE_TAGS = { succeeded: "strong", excluded: "s.faint" };

function columnsOf(study, box) {
  const { objectives, axes, repeats, repeated, version } = study.info;
  const parameters = [...axes.map(({ name }) => name), ...repeated];
  const leaders = study.ranked.slice(0, 3);
  const digits = objectives.map((_, at) => apart(leaders.map(({ lead }) => lead.values[at])));
  const why = (trial) =>
    trial.reason && trial.reason !== trial.state ? cause(trial.reason) : null;
  const numbered = (trial) => [
    box(trial.number, `trial ${trial.number}`),
    study.trialLink(trial.number),
    repeats === 1 && study.bestTag(trial),
  ];
  return [
    { name: "Trial", value: (trial) => trial.number, show: numbered, text: true },
    repeats > 1 && {
      name: "Point",
      value: (trial) => trial.point,
      show: (trial) => [
        link(study.pointAddress(study.point(trial.point)), trial.point),
        study.bestTag(trial),
      ],
      text: true,
    },
    { name: "State", value: (trial) => trial.state, show: (one) => state(one.state), text: true },
    objectives.map(({ metric: name, goal }, at) => ({
      id: `objective ${at}`,
      name,
      // An excluded trial's score is shown, but sorts last.
      value: (trial) => (trial.excluded ? null : trial.values[at]),
      show: (trial) => h(SCORE_TAGS[trial.state] ?? "span.faint", digits[at](trial.values[at])),
      firstWay: lossSign(goal),
    })),
    shownMetrics(study).map((name) => ({
      id: `metric ${name}`,
      name: metricLabel(new Set(parameters), name),
      value: (trial) => trial.metrics[name],
      show: (trial) => short(trial.metrics[name], 6),
    })),
    parameters.map((name) => ({ id: `param ${name}`, name, value: (trial) => trial.params[name] })),
    version > 1 && { name: "Version", value: (trial) => study.versionOf(trial) },
    { name: "Step", value: (trial) => trial.lastStep },
    {
      name: "Time",
      value: (trial) => study.seconds(trial),
      show: (trial) => duration(study.seconds(trial)),
    },
    study.trials.some((trial) => trial.gpu?.memory) && {
      name: "GPU memory",
      value: (trial) => trial.gpu?.bytes,
      show: (trial) => trial.gpu?.memory,
      firstWay: -1,
    },
    {
      name: "Reason",
      value: why,
      show: (trial) => h("span.faint", { title: trial.private?.message }, why(trial)),
      text: true,
    },
  ]
    .flat()
    .filter(Boolean);
}

export function trialsView(study, signal, onColumns) {
  study.choices.trials ??= {};
  const place = { study: study.name };
  const { table, picked, picks } = pickingTable(
    study.choices.trials,
    PAGE,
    "trials",
    place,
    update,
  );
  const exclude = excludeButton(study, () => [...picked].map((one) => study.trial(one)));
  const columns = columnsMenu(study, signal, onColumns);
  const controls = [picks.bar, exclude.element, columns.element, table.pager];
  const element = card("trials", "Trials", controls, table.element);

  function update() {
    const { objectives, state: standing } = study.info;
    for (const number of picked) if (!study.trial(number)) picked.delete(number);
    // The newest trials come first while it runs, and the best afterwards.
    const first =
      standing !== "running" && objectives.length
        ? { id: "objective 0", way: lossSign(objectives[0].goal) }
        : { id: "Trial", way: standing === "running" ? -1 : 1 };
    table.show(columnsOf(study, picks.box), study.selection.trials, {
      first,
      filter: study.address,
      none: study.noTrials,
    });
    picks.refresh();
    picks.bar.hidden = study.trials.length < 2;
    exclude.update();
    columns.update();
  }
  return { element, update };
}
