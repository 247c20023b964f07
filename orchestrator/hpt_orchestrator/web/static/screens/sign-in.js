import { backend } from "../data/backend.js";
import { h } from "../page/dom.js";
import { setTrail } from "../page/parts.js";
import { setStatus } from "../page/timing.js";

export function showSignIn(main, problem, onSignedIn) {
  setTrail(["Sign in"]);
  setStatus("");
  const input = h("input", {
    type: "password",
    "aria-label": "Token or link",
    autocomplete: "off",
    required: true,
  });
  const alert = h("p", { role: "alert", style: "color: var(--failed)" }, problem);
  const onsubmit = async (event) => {
    event.preventDefault();
    // It may be the token, the link, or the whole line that has the link.
    const [, token = input.value.trim()] = /[#&]token=([^&\s]+)/.exec(input.value) ?? [];
    alert.textContent = await backend.signIn(token);
    if (backend.signedIn) onSignedIn();
  };
  main.append(
    h(
      "form.card.narrow",
      { onsubmit },
      h("h1", "Sign in"),
      h(
        "p.faint",
        "Paste the link that ",
        h("code", "hpt ui"),
        " printed, or a token. ",
        h("code", "hpt token"),
        " prints one where the orchestrator runs.",
      ),
      h("div.row", input, h("button", "Sign in")),
      alert,
    ),
  );
  input.focus();
}
