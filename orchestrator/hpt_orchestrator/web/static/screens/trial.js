// One trial: what it was given, what it reported and printed, and how to run it again.

import { backend, failure } from "../data/backend.js";
import { link } from "../page/addresses.js";
import { fill, h } from "../page/dom.js";
import { cause, count, duration, moment, short, whole } from "../page/format.js";
import { card, copyable, joined, prose, remark, state, tile } from "../page/parts.js";
import { plainTable } from "../page/tables.js";
import { excludeButton, retryButton, stopTrialButton } from "../views/actions.js";
import { curvesView, layerOf } from "../views/curves.js";
import { logView } from "../views/log.js";
import { follow } from "./live-view.js";

function facts(values, show, none) {
  const pairs = Object.entries(values).map(([name, value]) => [
    h("dt", name),
    h("dd", show(value)),
  ]);
  return pairs.length ? h("dl.facts", pairs) : h("p.faint", none);
}

function tiles(study, trial, details) {
  const scores = study.info.objectives.map(({ metric }, at) =>
    tile(metric, short(trial.values[at], 6) || "–"),
  );
  const there = details.bestStepValue === null ? "" : ` (${short(details.bestStepValue, 6)})`;
  const bestStep =
    details.bestStep !== null && `at its best${there} at step ${whole(details.bestStep)}`;
  return [
    scores,
    tile("Last step", trial.lastStep === null ? "–" : whole(trial.lastStep), bestStep),
    tile("Run time", duration(study.seconds(trial)), count(trial.attempts.length, "attempt")),
    trial.gpu?.memory &&
      tile("Peak GPU memory", trial.gpu.memory, trial.gpu.use && `card ${trial.gpu.use} busy`),
  ];
}

function attemptsTable(study, trial, details) {
  if (!trial.attempts.length) return h("p.faint", "It has not been launched yet.");
  const rows = trial.attempts.map((times, at) => ({
    number: at + 1,
    ...times,
    ...details.attempts[at],
    ...details.private?.attempts[at],
  }));
  const queued = ({ created, start, end, waited }) =>
    (start ?? end ?? study.now) - created + waited;
  const columns = {
    Attempt: ({ number }) => (number < trial.firstAttempt ? `${number} (set aside)` : number),
    Started: ({ start }) => moment(start, "medium"),
    Queued: (row) => duration(Math.max(queued(row), 0)),
    Ran: (row) => duration(study.attemptSeconds(row)),
    "Exit code": ({ exitCode }) => exitCode,
    Reason: ({ reason }) => reason && cause(reason),
    Job: ({ job }) => job,
    Place: ({ place }) => place,
    "GPU memory": ({ gpuMemory }) => gpuMemory,
    "GPU use": ({ gpuUse }) => gpuUse,
    Commit: ({ commit }) => commit?.slice(0, 10),
  };
  // The latest attempt's reason is as a rule the trial's own, which is at the top of the page.
  const wholeReason = ({ number, message, logTail }) =>
    message &&
    (number < rows.length || message !== details.private.message) &&
    h("div.stack", prose(message), logTail && h("pre", logTail));
  const shown = Object.entries(columns).map(([name, show]) => ({ name, show, text: true }));
  return plainTable(shown, rows, wholeReason);
}

function reproducing(study, trial, details) {
  if (!details.private) {
    return h(
      "p.faint",
      "A report leaves out commands, paths and logs, which may hold secrets. ",
      h("code", `hpt show ${study.info.shellName} ${trial.number}`),
      " has them.",
    );
  }
  const { command, checkpointDir } = details.private;
  return [
    command
      ? copyable(command, "the command")
      : h("p.faint", "Its command is set when it is launched."),
    checkpointDir && [h("h3", "Checkpoint folder"), copyable(checkpointDir, "the folder")],
  ];
}

function heading(study, trial) {
  const point = study.point(trial.point);
  const others = point.trials
    .filter((other) => other !== trial)
    .map(({ number }) => study.trialLink(number));
  const near = (number, label) => study.trial(number) && study.trialLink(number, label);
  const hasRepeats = study.info.repeats > 1;
  return [
    h("h1", `Trial ${trial.number}`, !hasRepeats && study.bestTag(trial)),
    state(trial.state),
    hasRepeats &&
      h(
        "span.faint",
        link(study.pointAddress(point), study.title(point)),
        study.bestTag(trial),
        others.length > 0 && [`, with trial${others.length > 1 ? "s" : ""} `, joined(others)],
      ),
    study.info.version > 1 && h("span.faint", `version ${study.versionOf(trial)}`),
    h("div.row.end", near(trial.number - 1, "← Previous"), near(trial.number + 1, "Next →")),
  ];
}

function whyExcluded(study, { number, ownState }) {
  const undo = `hpt exclude ${study.info.shellName} ${number} --undo`;
  return `The ranking and the search pass over this ${ownState} trial. \`${undo}\` takes it back.`;
}

export function showTrial(main, study, number, signal) {
  study.setTrail(`Trial ${number}`);
  const [head, figures, remarks] = [
    h("div.row", { style: "flex: 1" }),
    h("dl.tiles"),
    h("div.card", { id: "reason" }),
  ];
  const [params, metrics, attempts, again] = [h("div"), h("div"), h("div.scroll"), h("div.stack")];
  const buttons = [
    retryButton(study, number),
    excludeButton(study, () => [study.trial(number)]),
    stopTrialButton(study, number),
  ];
  const curves = curvesView(study, signal, () => {
    const trial = study.trial(number);
    return [{ ...study.curveOf(trial), href: null, layer: layerOf(trial.state) }];
  });
  const log = logView(study, number);
  const content = [
    h(
      "div.row",
      head,
      buttons.map(({ element }) => element),
    ),
    remarks,
    figures,
    h(
      "div.pair",
      curves.element,
      card("parameters", "Parameters", null, params, h("h2", "Latest metrics"), metrics),
    ),
    log.element,
    card("attempts", "Attempts", null, attempts),
    card("reproduce", "Run it again", null, again),
  ];
  let [details, version] = [null, null];
  follow(main, [study], signal, content, async () => {
    const trial = study.trial(number);
    if (!trial) throw failure(404, `Study ${study.name} has no such trial.`);
    const changed = trial.version !== version;
    if (changed) details = await backend.call("details", { study: study.name, trial: number });
    version = trial.version;
    for (const button of buttons) button.update();
    remarks.hidden = !trial.reason && !details.lostReports && !trial.excluded;
    fill(head, heading(study, trial));
    fill(
      remarks,
      trial.excluded && remark("excluded", "Excluded", prose(whyExcluded(study, trial))),
      trial.reason && remark(trial.ownState, cause(trial.reason), prose(details.private?.message)),
      details.lostReports > 0 &&
        remark("pending", `${count(details.lostReports, "report")} never arrived`),
    );
    fill(figures, tiles(study, trial, details));
    fill(params, facts(trial.params, String, "It has none."));
    fill(
      metrics,
      facts(trial.metrics, (value) => short(value, 6), "It has reported none."),
    );
    fill(attempts, attemptsTable(study, trial, details));
    fill(again, reproducing(study, trial, details));
    if (changed) curves.update();
    await log.update(details, changed);
  });
}
