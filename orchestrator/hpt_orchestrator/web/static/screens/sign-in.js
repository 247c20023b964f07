import { backend } from "../data/backend.js";
import { h } from "../page/dom.js";
import { setTrail } from "../page/parts.js";
import { setStatus } from "../page/timing.js";

export function showSignIn(main, problem, onSignedIn) {
  setTrail(["Sign in"]);
  setStatus("");
  const input = h("input", {
    type: "password",
    "aria-label": "Token",
    autocomplete: "off",
    required: true,
  });
  const alert = h("p", { role: "alert", style: "color: var(--failed)" }, problem);
  const onsubmit = async (event) => {
    event.preventDefault();
    alert.textContent = await backend.signIn(input.value.trim());
    if (backend.signedIn) onSignedIn();
  };
  main.append(
    h(
      "form.card.narrow",
      { onsubmit },
      h("h1", "Sign in"),
      h(
        "p.faint",
        "Open the link that ",
        h("code", "hpt ui"),
        " printed, or paste the token. ",
        h("code", "hpt token"),
        " prints it where the orchestrator runs.",
      ),
      h("div.row", input, h("button", "Sign in")),
      alert,
    ),
  );
  input.focus();
}
