// The filter, which stays visible, and links to each view.

import { fill, h } from "../page/dom.js";
import { count, whole } from "../page/format.js";
import { STATES, menu } from "../page/parts.js";

const SECTIONS = {
  curves: "Curves",
  parallel: "Parameters",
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
  const { filter } = study;
  const set = (changes) => {
    Object.assign(filter, changes);
    onFilter();
  };
  const oninput = () => set({ text: input.value });
  const input = h("input", {
    type: "search",
    "aria-label": "Filter trials",
    value: filter.text,
    oninput,
  });
  const states = menu("State", (state) => set({ state }));
  const onclick = () => {
    input.value = "";
    input.focus({ preventScroll: true });
    set({ text: "", state: "", brushes: new Map() });
  };
  const [matches, clear] = [h("span.faint", { role: "status" }), h("button", { onclick }, "Clear")];
  const jumps = h("nav.end", { "aria-label": "Views" });
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "/" || event.target.matches("input, select")) return;
      event.preventDefault();
      input.focus({ preventScroll: true });
    },
    { signal },
  );

  const update = () => {
    const { axes, counts } = study.info;
    const numeric = axes.find((axis) => !axis.choices);
    const example = numeric
      ? `${numeric.name}<${Number(((numeric.min + numeric.max) / 2).toPrecision(1))}`
      : "trial>=10";
    input.placeholder = `Filter trials, as in ${example}  (press /)`;
    const offered = STATES.filter((name) => counts[name] || name === filter.state);
    states.offer([["", "Any state"], ...offered.map((name) => [name, name])], filter.state);
    fill(
      matches,
      filter.active &&
        `${whole(filter.apply(study).length)} of ${count(study.trials.length, "trial")}`,
    );
    clear.hidden = !filter.active;
    const absent = { failures: !counts.failed, parallel: !axes.length };
    fill(
      jumps,
      Object.keys(SECTIONS)
        .filter((id) => !absent[id])
        .map(jump),
    );
  };
  return { element: h("div.row.toolbar", input, states, clear, matches, jumps), update };
}
