// What the server has worked out: advice, and how much each parameter matters.

import { fill, h } from "../page/dom.js";
import { percent } from "../page/format.js";
import { card, copyable, empty, prose, remark } from "../page/parts.js";

const wholeStudy = (study) =>
  study.selection.isFiltered && "Of the whole study, whatever the filter";

function describe(advice) {
  const { action = "", command } = advice.private ?? advice;
  const said = prose(`${advice.text} ${action}`.trim());
  return remark("best", advice.title, said, command && copyable(command, "the command"));
}

export function adviceView(study) {
  const [list, scope] = [h("div.remarks"), h("span.note")];
  const element = card("advice", "Advice", scope, list);
  const update = () => {
    const advice = study.insights?.advice ?? [];
    element.hidden = !advice.length;
    fill(scope, wholeStudy(study));
    fill(list, advice.map(describe));
  };
  return { element, update };
}

function bars(study, shares) {
  const rows = shares.map(([name, share]) => [
    h("span.name", { title: name }, name),
    h(
      "div.progress",
      h("span", { style: `--colour: var(--succeeded); width: ${(100 * share).toFixed(1)}%` }),
    ),
    h("span.number", percent(share)),
  ]);
  const notes = [
    `An estimate of how far each parameter alone moves ${study.info.objectives[0].metric}. `,
    study.info.pruner && "With a pruner, one that only speeds up early training may rank too high.",
  ];
  return [h("div.shares", rows), h("p.note", notes)];
}

export function importancesView(study) {
  const body = h("div.stack", { style: "flex: 1" });
  const scope = h("span.note");
  const element = card("importances", "Parameter importances", scope, body);
  const update = () => {
    const { objectives, axes } = study.info;
    element.hidden = !objectives.length || axes.length < 2;
    if (element.hidden) return;
    fill(scope, wholeStudy(study));
    const shares = study.insights?.importances;
    element.setAttribute("aria-busy", String(!shares));
    const waiting = shares
      ? "Too little evidence yet. The results do not settle which parameters matter most."
      : "Working them out…";
    fill(body, shares?.length ? bars(study, shares) : empty(waiting));
  };
  return { element, update };
}
