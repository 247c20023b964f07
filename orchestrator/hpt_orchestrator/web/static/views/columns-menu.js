// Chooses the metrics that have a column.

import { optionalMetrics, showMetric, shownMetrics } from "../data/columns.js";
import { fill, h } from "../page/dom.js";
import { checkbox } from "../page/parts.js";

export function columnsMenu(study, onChange) {
  const [summary, list] = [h("summary.button"), h("div.card")];
  const close = () => element.removeAttribute("open");
  const element = h(
    "details.menu",
    {
      onkeydown: ({ key }) => key === "Escape" && close(),
      onfocusout: ({ relatedTarget: next }) =>
        next && !next.matches("main") && !element.contains(next) && close(),
    },
    summary,
    list,
  );
  const update = () => {
    const [names, shown] = [optionalMetrics(study), shownMetrics(study)];
    const option = (name) =>
      checkbox(name, shown.includes(name), (checked) => {
        showMetric(name, checked);
        onChange();
      });
    element.hidden = !names.length;
    fill(summary, `Metric columns: ${shown.length} of ${names.length}`);
    fill(list, names.map(option));
  };
  return { element, update };
}
