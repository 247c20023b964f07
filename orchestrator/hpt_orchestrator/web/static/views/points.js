// With repeats, each point's mean and how far it can be trusted, as `hpt best` has them.

import { scoresOf, shownMetrics } from "../data/columns.js";
import { counted, estimate } from "../data/selection.js";
import { link } from "../page/addresses.js";
import { fill, h } from "../page/dom.js";
import { plusMinus, short, span } from "../page/format.js";
import { card, state } from "../page/parts.js";
import { pickingTable } from "../page/picking.js";

const PAGE = 10;

function scoreColumns(study) {
  return scoresOf(study, shownMetrics(study)).map(({ name, read, firstWay }, at) => {
    const of = (point) => estimate(study, point.trials, read);
    const mean = { name: `Mean ${name}`, value: (point) => of(point).mean, firstWay };
    if (at > 0) return { ...mean, show: (point) => plusMinus(of(point).mean, of(point).interval) };
    return [
      {
        ...mean,
        show: (point) => h(point.complete ? "strong" : "span.faint", short(of(point).mean, 6)),
      },
      { name: "Deviation", value: (one) => of(one).std, show: (one) => short(of(one).std, 3) },
      {
        name: "95% interval",
        value: (point) => of(point).interval?.[0],
        show: (point) => span(of(point).interval),
        firstWay,
      },
    ];
  });
}

function columnsOf(study, box) {
  const { objectives, axes, repeats } = study.info;
  const runs = (point) => counted(point.trials).length;
  const rank = (point) => (point.rank < Infinity ? point.rank + 1 : null);
  const numbered = (point) => [
    box(point.number, `point ${point.number}`),
    link(study.pointAddress(point), point.number),
    study.bestTag(point.lead),
  ];
  return [
    { name: "Point", value: (point) => point.number, show: numbered, text: true },
    objectives.length ? { name: "Rank", value: rank } : [],
    { name: "State", value: (point) => point.state, show: (one) => state(one.state), text: true },
    { name: "Runs", value: runs, show: (point) => `${runs(point)}/${repeats}`, firstWay: -1 },
    scoreColumns(study),
    axes.map(({ name }) => ({ id: `param ${name}`, name, value: (one) => one.lead.params[name] })),
  ].flat(2);
}

export function pointsView(study) {
  study.choices.points ??= {};
  const place = { study: study.name };
  const { table, picks } = pickingTable(study.choices.points, PAGE, "points", place, update);
  const note = h("p.note");
  const element = card("points", "Points", [picks.bar, table.pager], table.element, note);

  function update() {
    element.hidden = study.info.repeats === 1;
    if (element.hidden) return;
    const { points, ranked, hasParts } = study.selection;
    table.show(columnsOf(study, picks.box), points, {
      first: { id: study.info.objectives.length ? "Rank" : "Point", way: 1 },
      filter: study.address,
      none: study.noTrials,
    });
    picks.refresh();
    fill(
      note,
      hasParts && "These figures are of the repeats that pass the filter. ",
      ranked.some((point) => !point.complete) &&
        "A point that lacks a run ranks after those that have them all, since it may lack its worst.",
    );
  }
  return { element, update };
}
