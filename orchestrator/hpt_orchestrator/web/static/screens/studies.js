// Every study, with its progress and its best so far.

import { backend } from "../data/backend.js";
import { lossSign } from "../data/selection.js";
import { address, link, noteAddress } from "../page/addresses.js";
import { fill, h } from "../page/dom.js";
import { apart, goalInWords, moment, whole } from "../page/format.js";
import { empty, progressBar, searchBox, setTrail, state } from "../page/parts.js";
import { pickingTable } from "../page/picking.js";
import { loadPlotly } from "../page/plot.js";
import { poll, sayUpToDate } from "../page/timing.js";

const PAGE = 50;
const WHOSE = { Namespace: (study) => study.namespace, Owner: (study) => study.private.owner };

// Kept between visits to this screen.
const choices = {};

const goals = (study) => study.objectives.map(goalInWords);

function columnsOf(studies, box) {
  const score = apart(studies.flatMap((study) => study.bestValues.map(Number)));
  const bests = ({ bestValues, inDoubt }) =>
    bestValues.map((value, at) =>
      h("div", h("strong", score(Number(value))), inDoubt && !at && " (in doubt)"),
    );
  const done = ({ ended, planned, counts: { failed } }) => [
    `${whole(ended)} of ${whole(planned)}`,
    failed && h("span.faint", `, ${whole(failed)} failed`),
  ];
  const faint = (name, value) => ({
    name,
    value,
    show: (one) => h("span.faint", value(one)),
    text: true,
  });
  const named = ({ name }) => h("div.name", box(name, name), link(address({ study: name }), name));
  // Scores compare only within an objective, so each objective's studies stay together, best first.
  const places = new Map(
    studies
      .filter((study) => study.bestValues.length)
      .map((study) => [
        study,
        goals(study)[0],
        lossSign(study.objectives[0].goal) * study.bestValues[0],
      ])
      .sort((a, b) => a[1].localeCompare(b[1]) || a[2] - b[2])
      .map(([study], place) => [study, place]),
  );
  return [
    { name: "Study", value: (study) => study.name.toLowerCase(), show: named, text: true },
    ...Object.entries(WHOSE)
      .filter(([, read]) => studies.some(read))
      .map(([name, read]) => faint(name, read)),
    { name: "State", value: (study) => study.state, show: (one) => state(one.state), text: true },
    {
      name: "Progress",
      value: (study) => study.ended / study.planned,
      show: progressBar,
      text: true,
    },
    { name: "Trials done", value: (study) => study.ended, show: done, text: true, firstWay: -1 },
    {
      name: "Best",
      value: (study) => places.get(study),
      show: (one) => (places.has(one) ? bests(one) : "–"),
    },
    {
      name: "Objective",
      value: (study) => goals(study)[0],
      show: (study) =>
        (study.objectives.length ? goals(study) : ["none"]).map((one) => h("div.faint", one)),
      text: true,
    },
    {
      ...faint("Started", (one) => moment(one.createTime)),
      value: (one) => one.createTime,
      firstWay: -1,
    },
  ];
}

/** Every word must be part of its name, namespace, owner, state or objectives. */
function matches(study, search) {
  const { name, namespace, private: own } = study;
  const text = [name, namespace, own.owner, study.state, ...goals(study)].join(" ").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

export function showStudies(main, search, signal) {
  setTrail(["Studies"]);
  let studies = null;
  const input = searchBox("Search studies", search, signal, () => {
    noteAddress({ search: input.value });
    update();
  });
  input.placeholder = "Search by name, owner, state or objective  (press /)";
  const { table, picked, picks } = pickingTable(choices, PAGE, "studies", {}, update);
  const bar = h(
    "div.row.toolbar",
    { hidden: true },
    input,
    h("div.row.end", picks.bar, table.pager),
  );
  fill(table.element, empty("Loading…"));
  main.append(h("h1", "Studies"), bar, h("section.card.studies", { id: "studies" }, table.element));

  function update() {
    for (const name of picked) if (!studies.some((one) => one.name === name)) picked.delete(name);
    const start = [
      "There are no studies yet. Start one with ",
      h("code", "hpt run study.yaml"),
      " or ",
      h("code", "hpt submit"),
      ", and it will show here.",
    ];
    const found = studies.filter((study) => matches(study, input.value));
    const none = studies.length ? "No study matches the search." : start;
    table.show(columnsOf(studies, picks.box), found, {
      first: { id: null },
      filter: input.value,
      none,
    });
    picks.refresh();
    [bar.hidden, picks.bar.hidden] = [!studies.length, studies.length < 2];
  }

  poll(signal, async () => {
    studies = await backend.call("studies");
    if (signal.aborted) return;
    const isRunning = (study) => study.state === "running";
    studies.sort((a, b) => isRunning(b) - isRunning(a) || b.createTime - a.createTime);
    update();
    sayUpToDate();
    // Preload while the user chooses. A plot that needs Plotly reports any failure.
    loadPlotly().catch(() => {});
  });
}
