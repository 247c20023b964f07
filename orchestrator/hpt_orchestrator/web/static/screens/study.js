// One study, with all its views on one page.

import { backend } from "../data/backend.js";
import { h } from "../page/dom.js";
import { setTrail } from "../page/parts.js";
import { inTurn, poll } from "../page/timing.js";
import { bestView } from "../views/best.js";
import { curvesView } from "../views/curves.js";
import { failuresView } from "../views/failures.js";
import { adviceView, importancesView } from "../views/insights.js";
import { parallelView } from "../views/parallel.js";
import { paretoView } from "../views/pareto.js";
import { summaryView } from "../views/summary.js";
import { tableView } from "../views/table.js";
import { timelineView } from "../views/timeline.js";
import { toolbarView } from "../views/toolbar.js";
import { follow } from "./live-view.js";

export function showStudy(main, study, signal) {
  setTrail(backend.live && ["Studies", "#"], [study.name]);
  // A view is {element, update}.
  const update = (...views) => views.forEach((view) => view.update());
  const onFilter = () => update(toolbar, table, curves, parallel);
  const summary = summaryView(study);
  const advice = adviceView(study);
  const toolbar = toolbarView(study, signal, onFilter);
  const curves = curvesView(study, signal);
  const best = bestView(study, signal);
  const importances = importancesView(study);
  const pareto = paretoView(study, signal);
  const parallel = parallelView(study, signal, onFilter);
  const timeline = timelineView(study, signal);
  const failures = failuresView(study);
  const table = tableView(study);

  const elements = (...views) => views.map((view) => view.element);
  const content = [
    elements(summary, toolbar, curves, advice),
    h("div.pair", elements(best, importances)),
    elements(pareto, parallel, timeline, failures, table),
  ];
  let insightsPoll = null;
  follow(main, study, signal, content, (changed) => {
    if (changed) update(toolbar, curves, advice, best, importances, pareto, parallel, failures);
    if (changed || study.info.state === "running") update(summary, table, timeline);
    // With nothing but failures, they are what the reader came for.
    const { failed, succeeded, pruned } = study.info.counts;
    const next = (failed && !succeeded && !pruned ? toolbar : table).element;
    if (next.previousSibling !== failures.element) next.before(failures.element);
    // These take the server longer, so they wait for the plots and hold nothing up.
    insightsPoll ??= inTurn(signal, () => {}).then(() =>
      poll(signal, async () => {
        if (await study.refreshInsights()) update(advice, importances, pareto);
      }),
    );
  });
}
