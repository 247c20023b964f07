// Failed trials in groups, and the values that they share. The server finds both (web/failures.py).

import { fill, h } from "../page/dom.js";
import { cause, count, whole } from "../page/format.js";
import { card, joined, prose, remark } from "../page/parts.js";

const MOST_LINKS = 20;

export function failuresView(study) {
  const list = h("div.stack");
  const element = card("failures", "Failures", null, list);
  const describe = ({ reason, trials, private: own }) => {
    const links = joined(trials.slice(0, MOST_LINKS).map((number) => study.trialLink(number)));
    const more = trials.length > MOST_LINKS && ` and ${whole(trials.length - MOST_LINKS)} more`;
    const which = h("p", trials.length > 1 ? "Trials " : "Trial ", links, more);
    return remark(
      "failed",
      `${cause(reason)}: ${count(trials.length, "trial")}`,
      prose(own?.message),
      which,
    );
  };
  const update = () => {
    const { trials, isFiltered } = study.selection;
    const failed = new Set(
      trials.filter(({ state }) => state === "failed").map(({ number }) => number),
    );
    const groups = study.failures.groups
      .map((group) => ({ ...group, trials: group.trials.filter((number) => failed.has(number)) }))
      .filter((group) => group.trials.length);
    const rarer = failed.size - groups.flatMap((group) => group.trials).length;
    const shared = study.failures.shared.map((sentence) => h("p", sentence));
    element.hidden = !failed.size;
    fill(
      list,
      shared.length > 0 &&
        remark(
          "best",
          isFiltered ? "What the whole study's failures share" : "What they share",
          shared,
        ),
      groups.map(describe),
      rarer > 0 &&
        h("p.note", `${count(rarer, "trial")} failed for rarer reasons. The table has them.`),
    );
  };
  return { element, update };
}
