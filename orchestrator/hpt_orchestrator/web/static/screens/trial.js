// One trial: what it was given, what it reported and printed, and how to run it again.

import { backend } from "../data/backend.js";
import { fill, h } from "../page/dom.js";
import { cause, count, duration, moment, short, whole } from "../page/format.js";
import {
  address,
  card,
  copyable,
  prose,
  remark,
  setTrail,
  state,
  tile,
  trialLink,
} from "../page/parts.js";
import { stopTrialButton } from "../views/actions.js";
import { curvesView } from "../views/curves.js";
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
    details.gpuMemory &&
      tile("Peak GPU memory", details.gpuMemory, details.gpuUse && `card ${details.gpuUse} busy`),
  ];
}

function attemptsTable(study, trial, details) {
  if (!trial.attempts.length) return h("p.faint", "It has not been launched yet.");
  const rows = trial.attempts.map((attempt, at) => {
    const { exitCode, reason, gpuMemory, gpuUse } = details.attempts[at] ?? {};
    const { job, place, commit } = details.private?.attempts[at] ?? {};
    const queued = (attempt.start ?? attempt.end ?? study.now) - attempt.created + attempt.waited;
    return {
      Attempt: at + 1 < trial.firstAttempt ? `${at + 1} (set aside)` : at + 1,
      Started: moment(attempt.start, "medium"),
      Queued: duration(Math.max(queued, 0)),
      Ran: duration(study.attemptSeconds(attempt)),
      "Exit code": exitCode,
      Reason: reason && cause(reason),
      Job: job,
      Place: place,
      "GPU memory": gpuMemory,
      "GPU use": gpuUse,
      Commit: commit?.slice(0, 10),
    };
  });
  const names = Object.keys(rows[0]).filter((name) =>
    rows.some((row) => row[name] || row[name] === 0),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      names.map((name) => h("td", [row[name]])),
    ),
  );
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        names.map((name) => h("th", name)),
      ),
    ),
    h("tbody", body),
  );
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
  const { trials } = study.points.find((point) => point.number === trial.point);
  const others = trials
    .filter((other) => other !== trial)
    .map((other, at) => [at ? ", " : " ", trialLink(study, other.number)]);
  const near = (number, label) =>
    study.byNumber.has(number) && h("a", { href: address(study.name, number) }, label);
  return [
    h("h1", `Trial ${trial.number}`, study.bestTag(trial) && h("span.tag", study.bestTag(trial))),
    state(trial.state),
    others.length > 0 &&
      h("span.faint", `Point ${trial.point}, with trial${others.length > 1 ? "s" : ""}`, others),
    h("div.row.end", near(trial.number - 1, "← Previous"), near(trial.number + 1, "Next →")),
  ];
}

function whyExcluded(study, { number, ownState }) {
  const undo = `hpt exclude ${study.info.shellName} ${number} --undo`;
  return `The ranking and the search pass over this ${ownState} trial. \`${undo}\` takes it back.`;
}

export function showTrial(main, study, number, signal) {
  setTrail(
    backend.live && ["Studies", "#"],
    [study.name, address(study.name)],
    [`Trial ${number}`],
  );
  const [head, figures, remarks] = [
    h("div.row", { style: "flex: 1" }),
    h("dl.tiles"),
    h("div.card", { id: "reason" }),
  ];
  const [params, metrics, attempts, again] = [h("div"), h("div"), h("div.scroll"), h("div.stack")];
  const stop = stopTrialButton(study, number);
  const curves = curvesView(study, signal, number);
  const log = logView(study, number);
  const content = [
    h("div.row", head, stop),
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
  follow(main, study, signal, content, async () => {
    const trial = study.byNumber.get(number);
    if (!trial)
      throw Object.assign(new Error(`Study ${study.name} has no such trial.`), { status: 404 });
    const changed = trial.version !== version;
    if (changed) details = await backend.call("details", { study: study.name, trial: number });
    version = trial.version;
    stop.hidden = !backend.live || trial.ended;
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
