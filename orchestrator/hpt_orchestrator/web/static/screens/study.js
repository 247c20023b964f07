// One study, with all its views on one page. Those below the filter follow it.

import { h } from "../page/dom.js";
import { inTurn, poll, sleep } from "../page/timing.js";
import { bestView } from "../views/best.js";
import { curvesView } from "../views/curves.js";
import { failuresView } from "../views/failures.js";
import { confirmationView, revisionsView } from "../views/history.js";
import { adviceView, importancesView } from "../views/insights.js";
import { parallelView } from "../views/parallel.js";
import { paretoView } from "../views/pareto.js";
import { pointsView } from "../views/points.js";
import { scatterView } from "../views/scatter.js";
import { summaryView } from "../views/summary.js";
import { timelineView } from "../views/timeline.js";
import { toolbarView } from "../views/toolbar.js";
import { trialsView } from "../views/trials.js";
import { follow } from "./live-view.js";

export function showStudy(main, study, signal) {
  study.setTrail();
  // A view is {element, update}. Plots are drawn in the order in which they are updated.
  const update = (...views) => {
    for (const view of views) view.update();
  };
  const onFilter = (changes) => {
    study.changeFilter(changes);
    update(curves, ...filtered, timeline, trials);
  };
  const summary = summaryView(study);
  const confirmation = confirmationView(study);
  const toolbar = toolbarView(study, signal, onFilter);
  const curves = curvesView(study, signal);
  const advice = adviceView(study);
  const points = pointsView(study);
  const best = bestView(study, signal);
  const importances = importancesView(study);
  const pareto = paretoView(study, signal);
  const scatter = scatterView(study, signal);
  const parallel = parallelView(study, signal, onFilter);
  const timeline = timelineView(study, signal);
  const failures = failuresView(study);
  const trials = trialsView(study, signal, () => update(points, trials));
  const revisions = revisionsView(study);
  const filtered = [
    toolbar,
    advice,
    points,
    best,
    importances,
    pareto,
    scatter,
    parallel,
    failures,
  ];

  const elements = (...views) => views.map((view) => view.element);
  const content = [
    elements(summary, confirmation, toolbar, curves, advice, points),
    h("div.pair", elements(best, importances)),
    elements(pareto, scatter, parallel, timeline, failures, trials, revisions),
  ];
  const refreshSlowParts = async () => {
    if (await study.refreshInsights()) update(advice, importances);
    await study.refreshConfirmation();
    update(confirmation);
  };
  let isFirst = true;
  follow(main, [study], signal, content, async (changed) => {
    if (changed) {
      update(curves);
      await sleep(0); // So that the server reads the curves while the rest is laid out.
      update(...filtered, confirmation, revisions);
    }
    if (changed || study.info.state === "running") update(summary, trials, timeline);
    // With nothing but failures, they are what the reader came for.
    const { failed, succeeded, pruned } = study.info.counts;
    const next = (failed && !succeeded && !pruned ? curves : trials).element;
    if (next.previousSibling !== failures.element) next.before(failures.element);
    // These take the server longer, so they wait for the plots and hold nothing up.
    if (isFirst) inTurn(signal, () => {}).then(() => poll(signal, refreshSlowParts));
    isFirst = false;
  });
}
