// Chooses the screen from the address, and ends the last screen's polling.

import { backend } from "./data/backend.js";
import { Study } from "./data/study.js";
import { startTheme } from "./page/theme.js";
import { showSignIn } from "./screens/sign-in.js";
import { showStudies } from "./screens/studies.js";
import { showStudy } from "./screens/study.js";
import { showTrial } from "./screens/trial.js";

const main = document.getElementById("main");
let leaving = new AbortController();
let study = null; // Kept between screens, with its filter, so that going back is instant.

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const asked = new URLSearchParams(location.hash.slice(1));
  let problem = "";
  if (asked.has("token") && backend.live) {
    const token = asked.get("token");
    asked.delete("token");
    history.replaceState(null, "", `#${asked}`);
    problem = await backend.signIn(token);
    if (signal.aborted) return;
  }
  main.replaceChildren();
  if (!backend.signedIn) return showSignIn(main, problem, route);
  const name = backend.onlyStudy ?? asked.get("study");
  if (name === null) return showStudies(main, signal);
  if (study?.name !== name) study = new Study(name);
  if (asked.has("trial")) return showTrial(main, study, Number(asked.get("trial")), signal);
  return showStudy(main, study, signal);
}

startTheme(document.getElementById("theme"));
addEventListener("signed-out", route);
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
  route();
});
route();
