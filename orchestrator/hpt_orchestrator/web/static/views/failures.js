// Failed trials in groups, and the values that they share. The server finds both (web/failures.py).

import { fill, h } from "../page/dom.js";
import { cause, count, whole } from "../page/format.js";
import { card, prose, remark, trialLink } from "../page/parts.js";

export function failuresView(study) {
  const list = h("div.stack");
  const element = card("failures", "Failures", null, list);
  const describe = (group) => {
    const links = group.trials.map((number, at) => [at ? ", " : " ", trialLink(study, number)]);
    const unlisted = group.count - group.trials.length;
    const more = unlisted > 0 && ` and ${whole(unlisted)} more`;
    const title = `${cause(group.reason)}: ${count(group.count, "trial")}`;
    const which = h("p", group.count > 1 ? "Trials" : "Trial", links, more);
    return remark("failed", title, prose(group.private?.message), which);
  };
  const update = () => {
    const { shared, groups, moreGroups } = study.failures;
    element.hidden = !groups.length;
    const sentences = shared.map((sentence) => h("p", sentence));
    fill(
      list,
      shared.length > 0 && remark("best", "What they share", sentences),
      groups.map(describe),
      moreGroups > 0 && h("p.note", `And ${count(moreGroups, "rarer reason")}.`),
    );
  };
  return { element, update };
}
