// The buttons that change a study. Each asks first.

import { backend } from "../data/backend.js";
import { h } from "../page/dom.js";
import { ask, copyable, prose } from "../page/parts.js";

function action(kind, label, doing, explanation, act) {
  const onclick = async () => {
    if (!(await ask(`${label}?`, h("p", explanation), label))) return;
    [button.disabled, button.textContent] = [true, doing];
    try {
      await act();
    } catch (error) {
      ask("That did not work", prose(error.message));
    }
    [button.disabled, button.textContent] = [false, label];
  };
  const button = h(kind, { onclick, hidden: true }, label);
  return button;
}

export function stopStudyButton(study) {
  const explanation = "Its running trials are stopped, and no more are started. Results are kept.";
  return action("button.danger", "Stop study", "Stopping…", explanation, () =>
    backend.call("stop-study", { study: study.name }),
  );
}

export function stopTrialButton(study, trial) {
  return action(
    "button.danger",
    "Stop trial",
    "Stopping…",
    "Its job is ended. The study goes on.",
    () => backend.call("stop-trial", { study: study.name, trial }),
  );
}

export function retryButton(study) {
  const explanation = "Every failed trial runs again, with the same parameters.";
  return action("button", "Retry failed trials", "Retrying…", explanation, async () => {
    const { command } = await backend.call("retry", { study: study.name });
    if (!command) return;
    const why =
      "Nothing is running this study now, and the dashboard does not train. Run this in the folder where you ran it:";
    ask("Retry from a terminal", [h("p", why), copyable(command, "the command")]);
  });
}
