// The end of a trial's log. It follows new lines until the reader scrolls up or selects some.

import { backend } from "../data/backend.js";
import { fill, h } from "../page/dom.js";
import { card, menu } from "../page/parts.js";

export function logView(study, number) {
  let attempt = 0; // 0 means the latest.
  let due = true;
  let [latest, shown] = [null, null];
  const showLatest = () => {
    [shown, newer.hidden] = [latest, true];
    fill(text, latest === "" ? h("span.faint", "It has printed nothing.") : latest);
    text.scrollTop = text.scrollHeight;
  };
  const attempts = menu("Attempt", (value) => {
    [attempt, due, latest] = [Number(value), true, null];
    showLatest();
  });
  const newer = h("button.newer", { hidden: true, onclick: showLatest }, "There are newer lines ↓");
  const [text, note] = [h("pre", { tabindex: 0, "aria-label": "The log" }), h("p.note")];
  const element = card("log", "Log", attempts, h("div.log", text, newer), note);

  async function update(details, changed) {
    const trial = study.trial(number);
    const earlier = trial.attempts.slice(0, -1).map((_, at) => [at + 1, `Attempt ${at + 1}`]);
    attempts.offer([[0, "Latest attempt"], ...earlier], attempt);
    attempts.hidden = !backend.live || !earlier.length;
    element.hidden = !backend.live && !details.private?.logTail;
    const command = `hpt logs ${study.info.shellName} ${number}${attempt ? ` --attempt ${attempt}` : ""}`;
    fill(note, "This is its end. ", h("code", command), " prints all of it.");
    due ||= changed || !trial.ended;
    if (due) {
      const request = { study: study.name, trial: number, attempt };
      const tail = backend.live ? await backend.call("log", request) : details.private?.logTail;
      if (request.attempt !== attempt) return;
      [due, latest] = [false, tail ?? ""];
    }
    if (latest === shown) return;
    const isSelected = !getSelection().isCollapsed && text.contains(getSelection().anchorNode);
    const isScrolledUp = text.scrollHeight - text.scrollTop - text.clientHeight > 30;
    if (isSelected || isScrolledUp) newer.hidden = false;
    else showLatest();
  }
  return { element, update };
}
