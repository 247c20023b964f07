// The end of a trial's log. It follows new lines until the reader scrolls up or selects some.

import { backend } from "../data/backend.js";
import { fill, h } from "../page/dom.js";
import { card, menu } from "../page/parts.js";

export function logView(study, number) {
  let attempt = 0; // 0 means the latest.
  let due = true;
  const attempts = menu("Attempt", (value) => ([attempt, due] = [Number(value), true]));
  const [text, note] = [h("pre", { tabindex: 0, "aria-label": "The log" }), h("p.note")];
  const element = card("log", "Log", attempts, text, note);

  async function update(details, changed) {
    const trial = study.byNumber.get(number);
    const earlier = trial.attempts.slice(0, -1).map((_, at) => [at + 1, `Attempt ${at + 1}`]);
    attempts.offer([[0, "Latest attempt"], ...earlier], attempt);
    attempts.hidden = !backend.live || !earlier.length;
    element.hidden = !backend.live && !details.private?.logTail;
    fill(
      note,
      "This is its end. ",
      h("code", `hpt logs ${study.info.shellName} ${number}`),
      " prints all of it.",
    );
    due ||= changed || !trial.ended;
    const reading = !getSelection().isCollapsed && text.contains(getSelection().anchorNode);
    if (!due || reading || text.scrollHeight - text.scrollTop - text.clientHeight > 30) return;
    const request = { study: study.name, trial: number, attempt };
    const tail = backend.live ? await backend.call("log", request) : details.private?.logTail;
    due = request.attempt !== attempt;
    fill(text, tail || h("span.faint", "It has printed nothing."));
    text.scrollTop = text.scrollHeight;
  }
  attempts.addEventListener("change", () => fill(text));
  return { element, update };
}
