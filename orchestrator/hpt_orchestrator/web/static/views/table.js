// The trials, a page at a time, sorted by any column.

import { fill, h } from "../page/dom.js";
import { cause, duration, short, whole } from "../page/format.js";
import { card, empty, state, trialLink } from "../page/parts.js";

const PAGE = 25;
const SCORE_TAGS = { succeeded: "strong", excluded: "s.faint" };

/** A column has an id, a name, a `value` to sort by, and perhaps its own way to `show` a trial. */
function columnsOf(study) {
  const { objectives, axes, repeats, repeated } = study.info;
  const link = (trial) => [
    trialLink(study, trial.number),
    study.bestTag(trial) && h("span.tag", study.bestTag(trial)),
  ];
  const why = (trial) =>
    trial.reason && trial.reason !== trial.state ? cause(trial.reason) : null;
  const parameter = (name) => ({ id: `param ${name}`, name, value: (trial) => trial.params[name] });
  const metric = (name) => ({ id: `metric ${name}`, name, value: (trial) => trial.metrics[name] });
  return [
    { id: "trial", name: "Trial", value: (trial) => trial.number, show: link, text: true },
    repeats > 1 && { id: "point", name: "Point", value: (trial) => trial.point },
    {
      id: "state",
      name: "State",
      value: (trial) => trial.state,
      show: (trial) => state(trial.state),
      text: true,
    },
    objectives.map(({ metric: name, goal }, at) => ({
      id: `objective ${at}`,
      name,
      // An excluded trial's score is shown, but sorts last.
      value: (trial) => (trial.excluded ? null : trial.values[at]),
      show: (trial) =>
        h(SCORE_TAGS[trial.state] ?? "span.faint", short(trial.values[at], 5)),
      firstWay: goal === "maximize" ? -1 : 1,
    })),
    objectives.length ? [] : study.metrics.slice(0, 4).map(metric),
    [...axes.map(({ name }) => name), ...repeated].map(parameter),
    { id: "step", name: "Step", value: (trial) => trial.lastStep },
    {
      id: "time",
      name: "Time",
      value: (trial) => study.seconds(trial),
      show: (trial) => duration(study.seconds(trial)),
    },
    {
      id: "reason",
      name: "Reason",
      value: why,
      show: (trial) => h("span.faint", { title: trial.private?.message }, why(trial)),
      text: true,
    },
  ]
    .flat()
    .filter(Boolean);
}

/** A missing value or NaN goes last, whichever way the rest go. */
function sorted(trials, column, way) {
  const keyed = trials.map((trial) => [column.value(trial), trial]);
  const lacks = ([value]) => value == null || Number.isNaN(value);
  const compare = ([a], [b]) => {
    if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
    return a === b ? 0 : a < b ? -way : way;
  };
  return [...keyed.filter((pair) => !lacks(pair)).sort(compare), ...keyed.filter(lacks)].map(
    ([, trial]) => trial,
  );
}

export function tableView(study) {
  const choices = (study.choices.table ??= { id: null, way: 1, page: 0, matching: null });
  const [body, range] = [h("div.scroll"), h("span.faint")];
  const turn = (label, by) => {
    const onclick = () => {
      choices.page += by;
      update();
    };
    return h("button", { onclick }, label);
  };
  const [previous, next] = [turn("Previous", -1), turn("Next", 1)];
  const element = card("trials", "Trials", [range, previous, next], body);
  const cell = (tag, column) => (column.text ? tag : `${tag}.number`);

  function header(column) {
    const onclick = () => {
      const way = choices.id === column.id ? -choices.way : (column.firstWay ?? 1);
      Object.assign(choices, { id: column.id, way, page: 0 });
      update();
    };
    const order = choices.id === column.id && (choices.way > 0 ? "ascending" : "descending");
    return h(
      cell("th", column),
      { "aria-sort": order },
      h("button", { onclick, "data-key": column.id }, column.name),
    );
  }

  function update() {
    const columns = columnsOf(study);
    if (!columns.some(({ id }) => id === choices.id)) {
      // The newest trials come first while it runs, and the best afterwards.
      const running = study.info.state === "running";
      const first = (!running && columns.find(({ firstWay }) => firstWay)) || columns[0];
      Object.assign(choices, { id: first.id, way: first.firstWay ?? (running ? -1 : 1) });
    }
    const trials = sorted(
      study.filter.apply(study),
      columns.find(({ id }) => id === choices.id),
      choices.way,
    );
    const pages = Math.max(Math.ceil(trials.length / PAGE), 1);
    const matching = `${study.filter.text} ${study.filter.state}`;
    choices.page = matching === choices.matching ? Math.min(choices.page, pages - 1) : 0;
    choices.matching = matching;
    const start = choices.page * PAGE;
    const shown = trials.slice(start, start + PAGE);
    [previous.disabled, next.disabled] = [choices.page === 0, choices.page === pages - 1];
    previous.hidden = next.hidden = pages === 1;
    fill(
      range,
      pages > 1 &&
        `${whole(start + 1)} to ${whole(start + shown.length)} of ${whole(trials.length)}`,
    );
    const row = (trial) =>
      h(
        "tr",
        columns.map((column) =>
          h(cell("td", column), column.show?.(trial) ?? short(column.value(trial))),
        ),
      );
    const table = h("table", h("thead", h("tr", columns.map(header))), h("tbody", shown.map(row)));
    fill(
      body,
      shown.length
        ? table
        : empty(study.trials.length ? "No trial matches the filter." : "There are no trials yet."),
    );
  }
  return { element, update };
}
