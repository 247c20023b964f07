// The buttons that change a study. Each first says all that it will do, and asks.

import { backend } from "../data/backend.js";
import { h } from "../page/dom.js";
import { count, listing } from "../page/format.js";
import { ask, copyable, prose } from "../page/parts.js";

/**
 * Returns a view of one button. `label` gives its words, or nothing to hide it. `plan` resolves to
 * {says, act}, or to {says, command} for what the dashboard cannot do itself.
 */
function action(study, kind, label, plan) {
  let busy = false;
  const carryOut = async (title) => {
    const { says, verb = title, act, command } = await plan();
    if (!element.isConnected) return;
    const body = says.filter(Boolean).map(prose);
    if (command) return ask("Retry from a terminal", [body, copyable(command, "the command")]);
    if (!(await ask(`${verb}?`, body, verb))) return;
    [busy, element.disabled, element.textContent] = [true, true, "Working…"];
    await act();
  };
  const onclick = async () => {
    const title = element.textContent;
    try {
      await carryOut(title);
    } catch (error) {
      if (error.status !== 401) ask(`${title}: that did not work`, prose(error.message));
    }
    [busy, element.disabled] = [false, false];
    update();
  };
  const element = h(kind, { onclick, hidden: true });
  const update = () => {
    if (busy) return;
    const words = backend.live && !study.readOnly && label();
    element.hidden = !words;
    if (words && element.textContent !== words) element.textContent = words;
  };
  return { element, update };
}

const callOn = (study, name, request) => backend.call(name, { study: study.name, ...request });
const named = (numbers) => `${numbers.length > 1 ? "trials" : "trial"} ${listing(numbers)}`;
const trialsIn = (study, ...states) => study.trials.filter((one) => states.includes(one.state));

export function stopStudyButton(study) {
  const label = () => ["running", "interrupted"].includes(study.info.state) && "Stop study";
  return action(study, "button.danger", label, () => ({
    says: [
      "Its running trials are stopped, and no more are started. Results are kept.",
      study.info.pauses &&
        `Paused trials (${trialsIn(study, "paused").length} now) are marked as pruned, and keep their checkpoints.`,
      "If you run the study again, it goes on with the trials that this cut short.",
    ],
    act: () => callOn(study, "stop-study"),
  }));
}

export function stopTrialButton(study, trial) {
  const label = () => !study.trial(trial).ended && "Stop trial";
  return action(study, "button.danger", label, () => ({
    says: [
      study.trial(trial).state === "paused"
        ? "It is paused now, and will never be resumed."
        : "Its job is ended, and it is not run again.",
      "The other trials are left as they are.",
    ],
    act: () => callOn(study, "stop-trial", { trial }),
  }));
}

/** Returns the most that a study which is not running may also run once it starts again. */
function leftToRun(study) {
  const isFinal = ({ reason }) => ["stopped", "excluded", "revised"].includes(reason);
  const unfinished = study.trials.filter(
    (one) => !one.ended || (one.state === "stopped" && !isFinal(one)),
  );
  const hasEnough = ["target_reached", "budget_spent", "space_exhausted"].includes(
    study.info.reason,
  );
  // An exclusion may have taken away the point that reached the target.
  const unstarted =
    hasEnough && !study.info.counts.excluded ? 0 : study.info.planned - study.trials.length;
  return [
    unfinished.length > 0 && count(unfinished.length, "unfinished trial"),
    unstarted > 0 && `up to ${count(unstarted, "new trial")}`,
    study.info.pauses && trialsIn(study, "pruned").length > 0 && "trials that were left paused",
  ].filter(Boolean);
}

/** With a trial's number it runs that one from nothing, and else all the failed ones. */
export function retryButton(study, number = null) {
  const trials = number === null ? [] : [number];
  const failed = () =>
    trialsIn(study, "failed").filter((one) => !trials.length || one.number === number);
  const others = () => (study.info.state === "running" ? [] : leftToRun(study));
  const label = () => {
    if (!failed().length) return null;
    if (others().length) return "Retry and resume study";
    return trials.length ? "Retry trial" : "Retry failed trials";
  };
  return action(study, "button", label, async () => {
    const { command, trials: again } = await callOn(study, "retry-plan", { trials });
    const { state, repeats, pruner } = study.info;
    const behind = failed()
      .map((one) => one.number)
      .filter((one) => !again.includes(one));
    const cannot =
      behind.length > 0 &&
      `Since a revision, the study has other parameters than ${named(behind)}, which cannot run again.`;
    if (!again.length) throw new Error(cannot || "No trial has failed now.");
    const says = [
      trials.length
        ? `Trial ${number} runs again from step 0, with the same parameters and no checkpoint.`
        : `${count(again.length, "failed trial")} will run again, with the same parameters.`,
      cannot,
      repeats > 1 && pruner && "When a point's first trial succeeds, its other repeats follow.",
      others().length > 0 &&
        `This starts the study again, so it may also run ${listing(others())}.`,
      command
        ? "The dashboard does not train. Run this in the folder where you ran the study:"
        : "It runs the stored study. To use an edit of the study file, run `hpt retry` instead.",
    ];
    const act = () => callOn(study, "retry", { trials, resume: state !== "running" });
    return { says, verb: label() ?? "Retry", act, command };
  });
}

/** `chosen` gives the trials. If all are excluded already, the button counts them again. */
export function excludeButton(study, chosen) {
  const undoes = () => chosen().every((trial) => trial.excluded);
  const changed = () => (undoes() ? chosen() : chosen().filter((trial) => !trial.excluded));
  const label = () => {
    if (!chosen().length) return null;
    const which = changed().length > 1 ? count(changed().length, "trial") : "trial";
    return undoes() ? `Count ${which} again` : `Exclude ${which}`;
  };
  return action(study, "button", label, () => {
    const [trials, undo] = [changed().map(({ number }) => number), undoes()];
    const which = named(trials);
    const says = undo
      ? [
          `The ranking, the pruner and the sampler take ${which} into account again.`,
          changed().some(({ reason }) => reason === "excluded") &&
            "A trial that its exclusion stopped goes on when the study runs.",
        ]
      : [
          `The ranking, the pruner and the sampler leave out ${which}. Nothing is deleted, and you can undo this.`,
          changed().some(({ ended }) => !ended) && "A trial that has not finished is stopped.",
          study.info.repeats > 1 && "A point that lacks a run ranks after all that have every run.",
        ];
    return { says, act: () => callOn(study, "exclude", { trials, undo }) };
  });
}
