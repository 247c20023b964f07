// Chosen trials or points side by side, with what differs. A point's own page is its trials'.

import { backend, failure } from "../data/backend.js";
import { optionalMetrics, scoresOf, shownMetrics } from "../data/columns.js";
import { averaged, counted, estimate } from "../data/selection.js";
import { link } from "../page/addresses.js";
import { fill, h } from "../page/dom.js";
import { cause, count, duration, short, span } from "../page/format.js";
import { card, checkbox, empty, state, tile, tint } from "../page/parts.js";
import { MOST_COMPARED, series, tooMany } from "../page/picking.js";
import { differs, sideBySide } from "../page/tables.js";
import { excludeButton } from "../views/actions.js";
import { curvesView } from "../views/curves.js";
import { follow } from "./live-view.js";

const union = (objects) => [...new Set(objects.flatMap((one) => Object.keys(one)))];

/** Returns a function that makes a row of what `read` finds in each subject. */
const rowsOf = (subjects) => (name, read, show) => ({
  name,
  values: subjects.map((one) => read(one) ?? null),
  shown: show && subjects.map((one) => (read(one) == null ? null : show(read(one), one))),
});

function trialGroups(study, trials, details) {
  const row = rowsOf(trials);
  const { objectives, version, repeats } = study.info;
  const latest = (trial) => details.get(trial)?.private?.attempts.at(-1);
  const others = optionalMetrics(study);
  const results = [
    row("State", (trial) => trial.state, state),
    objectives.map(({ metric }, at) => row(metric, (trial) => trial.values[at])),
    row("Last step", (trial) => trial.lastStep),
    row("Reason", (trial) => (trial.reason === trial.state ? null : trial.reason), cause),
  ];
  const runs = [
    row("Point", (trial) => (repeats > 1 ? trial.point : null)),
    row("Version", (trial) => (version > 1 ? study.versionOf(trial) : null)),
    row("Code", (trial) => latest(trial)?.code.slice(0, 10) || null),
    row("Commit", (trial) => latest(trial)?.commit.replace(/^(\w{10})\w+/, "$1") || null),
    row("Attempts", (trial) => trial.attempts.length),
    row("Run time", (trial) => duration(study.seconds(trial))),
    row("GPU memory", (trial) => trial.gpu?.memory || null),
  ];
  const parameters = union(trials.map(({ params }) => params));
  return [
    ["Result", results.flat()],
    ["Parameters", parameters.map((name) => row(name, (trial) => trial.params[name]))],
    ["Latest metrics", others.map((name) => row(name, (trial) => trial.metrics[name]))],
    ["Run", runs],
  ];
}

function pointGroups(study, points) {
  const row = rowsOf(points);
  const { objectives, repeated, repeats } = study.info;
  const means = scoresOf(study, optionalMetrics(study)).map(({ name, read }) => {
    const of = (point) => estimate(study, point.trials, read);
    return [
      row(`Mean ${name}`, (point) => of(point).mean),
      row("95% interval", (point) => span(of(point).interval) || null),
    ];
  });
  const results = [
    row("State", (point) => point.state, state),
    row("Runs", (point) => `${counted(point.trials).length}/${repeats}`),
    ...means.slice(0, objectives.length).flat(),
  ];
  const names = union(points.map(({ lead }) => lead.params)).filter(
    (one) => !repeated.includes(one),
  );
  return [
    ["Result", results],
    ["Parameters", names.map((name) => row(name, (point) => point.lead.params[name]))],
    ["Latest metrics", means.slice(objectives.length).map(([mean]) => mean)],
  ];
}

function pointTiles(study, point) {
  const runs = `${counted(point.trials).length} of ${study.info.repeats}`;
  const shown = scoresOf(study, shownMetrics(study));
  const means = shown.map(({ name, read }) => {
    const { mean, std, interval } = estimate(study, point.trials, read);
    const spread = interval && `95% interval ${span(interval)}, deviation ${short(std, 3)}`;
    return tile(`Mean ${name}`, short(mean, 6) || "–", spread);
  });
  return [means, tile("Runs that count", runs)];
}

/** Returns the trials or the points that the address names. */
function find(study, kind, numbers) {
  const noun = kind === "trials" ? "trial" : "point";
  if (numbers.length > MOST_COMPARED) throw failure(404, tooMany(`${noun}s`));
  return numbers.map((number) => {
    const found = study[noun](number);
    if (!found) throw failure(404, `Study ${study.name} has no ${noun} ${number}.`);
    return found;
  });
}

/** `kind` is "trials", "points", or "point" for the trials of one. */
export function showSideBySide(main, study, kind, numbers, signal) {
  const isPoint = kind === "point";
  const title = isPoint
    ? `Point ${numbers[0]}`
    : `${count(numbers.length, kind.slice(0, -1))} side by side`;
  study.setTrail(title);
  const trials = () =>
    isPoint ? find(study, kind, numbers)[0].trials : find(study, kind, numbers);
  const subjects = () =>
    kind === "points"
      ? find(study, kind, numbers).map((point) => ({
          trials: averaged(point),
          title: study.title(point),
          href: study.pointAddress(point),
        }))
      : trials().map((trial) => study.curveOf(trial));
  const curves = curvesView(study, signal, () =>
    subjects().map((one, at) => ({ ...one, layer: series(at) })),
  );
  const exclude = excludeButton(study, () => (kind === "points" ? [] : trials()));
  let onlyDiffering = false;
  const only = checkbox("Only what differs", onlyDiffering, (checked) => {
    onlyDiffering = checked;
    showTable();
  });
  const [head, tiles, body] = [h("div.row"), h("dl.tiles", { hidden: !isPoint }), h("div.scroll")];
  const note = h("p.note", "Rows in which they differ are marked.");
  const table = card("side-by-side", isPoint ? "Its trials" : "What differs", only, body, note);
  const details = new WeakMap(); // A trial that changes is a new object, and so is fetched again.

  function showTable() {
    const groups =
      kind === "points"
        ? pointGroups(study, find(study, kind, numbers))
        : trialGroups(study, trials(), details);
    const shown = groups.map(([name, rows]) => [name, onlyDiffering ? rows.filter(differs) : rows]);
    const titles = subjects().map((one, at) => [
      h("span.key", tint(series(at))),
      link(one.href, one.title),
      (kind === "points" || study.info.repeats === 1) && study.bestTag(one.trials[0]),
    ]);
    const hasRows = shown.some(([, rows]) => rows.length);
    fill(body, hasRows ? sideBySide(titles, shown, differs) : empty("Nothing differs."));
  }

  const content = [
    h("div.row", head, h("div.row.end", exclude.element)),
    tiles,
    table,
    curves.element,
  ];
  follow(main, [study], signal, content, async (changed) => {
    const [first] = find(study, kind, numbers);
    fill(head, h("h1", title, isPoint && study.bestTag(first.lead)), isPoint && state(first.state));
    fill(tiles, isPoint && pointTiles(study, first));
    exclude.update();
    showTable();
    if (changed) curves.update();
    const lacking = kind === "points" ? [] : trials().filter((one) => !details.has(one));
    for (const trial of lacking) {
      details.set(trial, await backend.call("details", { study: study.name, trial: trial.number }));
    }
    if (lacking.length) showTable();
  });
}
