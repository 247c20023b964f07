// Failed trials, grouped by reason.

import { fill, h } from "../page/dom.js";
import { cause, count, whole } from "../page/format.js";
import { card, prose, remark, trialLink } from "../page/parts.js";

const MOST_GROUPS = 12;
const MOST_LINKS = 20;

function groups(trials) {
  const found = new Map();
  for (const trial of trials.filter(({ state }) => state === "failed")) {
    // Two messages that differ only in their numbers tell of one fault.
    const kind = `${trial.reason} ${trial.private?.message.replace(/\d[\d.e+-]*/g, "")}`;
    if (!found.has(kind)) found.set(kind, []);
    found.get(kind).push(trial);
  }
  return [...found.values()].sort((a, b) => b.length - a.length);
}

export function failuresView(study) {
  const list = h("div.stack");
  const element = card("failures", "Failures", null, list);
  const describe = (trials) => {
    const links = trials
      .slice(0, MOST_LINKS)
      .map(({ number }, at) => [at ? ", " : " ", trialLink(study, number)]);
    const more = trials.length > MOST_LINKS && ` and ${whole(trials.length - MOST_LINKS)} more`;
    const title = `${cause(trials[0].reason)}: ${count(trials.length, "trial")}`;
    const which = h("p", trials.length > 1 ? "Trials" : "Trial", links, more);
    return remark("failed", title, prose(trials[0].private?.message), which);
  };
  const update = () => {
    const all = groups(study.trials);
    element.hidden = !all.length;
    const more =
      all.length > MOST_GROUPS &&
      h("p.note", `And ${count(all.length - MOST_GROUPS, "rarer reason")}.`);
    fill(list, all.slice(0, MOST_GROUPS).map(describe), more);
  };
  return { element, update };
}
