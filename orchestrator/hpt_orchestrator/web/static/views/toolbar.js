// The filter, which stays visible, and links to each view.

import { written } from "../data/filter-syntax.js";
import { fill, h } from "../page/dom.js";
import { count, whole } from "../page/format.js";
import { STATES, menu, prose, searchBox } from "../page/parts.js";

const MOST_PROBLEMS = 3;
const SECTIONS = {
  curves: "Curves",
  points: "Points",
  scatter: "Parameters",
  timeline: "Timeline",
  failures: "Failures",
  trials: "Trials",
};

function jump(id) {
  const onclick = () => {
    const section = document.getElementById(id);
    section.tabIndex = -1;
    section.scrollIntoView();
    section.focus({ preventScroll: true });
  };
  return h("button.quiet", { onclick, "data-key": id }, SECTIONS[id]);
}

export function toolbarView(study, signal, onFilter) {
  const input = searchBox("Filter trials", study.filter.text, signal, () =>
    onFilter({ text: input.value }),
  );
  const states = menu("State", (state) => onFilter({ state }));
  const onclick = () => {
    input.focus({ preventScroll: true });
    onFilter({ text: "", state: "" });
  };
  const [matches, clear] = [h("span.faint", { role: "status" }), h("button", { onclick }, "Clear")];
  const [jumps, problems] = [
    h("nav.end", { "aria-label": "Views" }),
    h("div.problems", { role: "alert" }),
  ];

  const update = () => {
    const { filter, selection, info } = study;
    if (input.value !== filter.text) input.value = filter.text;
    const numeric = info.axes.find((axis) => !axis.choices);
    const example = numeric
      ? `${written(numeric.name)}<${Number(((numeric.min + numeric.max) / 2).toPrecision(1))}`
      : "trial>=10";
    input.placeholder = `Filter trials, as in ${example}  (press /)`;
    const offered = [
      ...new Set([...STATES.filter((name) => info.counts[name]), filter.state]),
    ].filter(Boolean);
    states.offer([["", "Any state"], ...offered.map((name) => [name, name])], filter.state);
    clear.hidden = !filter.text.trim() && !filter.state;
    fill(
      matches,
      !clear.hidden &&
        `${whole(selection.trials.length)} of ${count(study.trials.length, "trial")}`,
    );
    fill(problems, selection.problems.slice(0, MOST_PROBLEMS).map(prose));
    const absent = {
      points: info.repeats === 1,
      failures: !selection.trials.some((trial) => trial.state === "failed"),
      scatter: !info.axes.length || !study.metrics.length,
    };
    fill(
      jumps,
      Object.keys(SECTIONS)
        .filter((id) => !absent[id])
        .map(jump),
    );
  };
  const element = h(
    "div.row.toolbar",
    { id: "filter" },
    input,
    states,
    clear,
    matches,
    jumps,
    problems,
  );
  return { element, update };
}
