// Chooses the metrics that have a column.

import { optionalMetrics, showMetric, shownMetrics } from "../data/columns.js";
import { fill, h } from "../page/dom.js";
import { checkbox } from "../page/parts.js";

const MOST_WITHOUT_SEARCH = 10;

export function columnsMenu(study, signal, onChange) {
  const [summary, list] = [h("summary.button"), h("div.options")];
  const search = h("input", {
    type: "search",
    "aria-label": "Find a metric",
    placeholder: "Find a metric",
    oninput: update,
  });
  const close = () => element.removeAttribute("open");
  const onkeydown = ({ key }) => key === "Escape" && close();
  const element = h("details.menu", { onkeydown }, summary, h("div.card", search, list));
  addEventListener("pointerdown", ({ target }) => element.contains(target) || close(), { signal });

  function update() {
    const [names, shown] = [optionalMetrics(study), shownMetrics(study)];
    const option = (name) =>
      checkbox(name, shown.includes(name), (checked) => {
        showMetric(name, checked);
        onChange();
      });
    const found = names.filter((name) =>
      name.toLowerCase().includes(search.value.trim().toLowerCase()),
    );
    [element.hidden, search.hidden] = [!names.length, names.length <= MOST_WITHOUT_SEARCH];
    fill(summary, `Metric columns: ${shown.length} of ${names.length}`);
    fill(list, found.map(option));
  }
  return { element, update };
}
