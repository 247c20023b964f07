// Chooses the screen from the address, and ends the last screen's polling.

import { backend } from "./data/backend.js";
import { Study } from "./data/study.js";
import { address } from "./page/addresses.js";
import { openPage, rememberPage } from "./page/open-page.js";
import { closeDialogs } from "./page/parts.js";
import { restoreScroll } from "./page/scrolling.js";
import { startTheme } from "./page/theme.js";
import { setStatus } from "./page/timing.js";
import { showSideBySide } from "./screens/side-by-side.js";
import { showSignIn } from "./screens/sign-in.js";
import { showStudies } from "./screens/studies.js";
import { showStudy } from "./screens/study.js";
import { showStudyComparison } from "./screens/study-comparison.js";
import { showTrial } from "./screens/trial.js";

const [main, signOut] = ["main", "sign-out"].map((id) => document.getElementById(id));
let leaving = new AbortController();
let study = null; // Kept between screens, so that going back is instant.

/** The server on this port may now be another folder's, which lacks the study that was open. */
async function isStillThere(page) {
  const names = [...page.getAll("study"), ...page.getAll("studies")];
  const studies = names.length ? await backend.call("studies").catch(() => []) : [];
  return names.every((name) => studies.some((one) => one.name === name));
}

/** Takes the token out of the address. Returns what went wrong, if anything did. */
async function signInByLink(asked) {
  const [token, before] = [asked.get("token"), openPage()];
  asked.delete("token");
  history.replaceState(null, "", `#${asked}`);
  const problem = await backend.signIn(token);
  const goesBack = !asked.size && (!backend.signedIn || (await isStillThere(before)));
  if (goesBack && !location.hash) history.replaceState(null, "", `#${before}`);
  return problem;
}

function show(asked, signal) {
  if (asked.has("studies") && backend.live) {
    return showStudyComparison(main, [...new Set(asked.getAll("studies"))], signal);
  }
  const name = backend.onlyStudy ?? asked.get("study");
  if (name === null) return showStudies(main, asked.get("search") ?? "", signal);
  if (study?.name !== name) study = new Study(name);
  if (asked.has("trial")) return showTrial(main, study, Number(asked.get("trial")), signal);
  const kind = ["trials", "points", "point"].find((key) => asked.has(key));
  if (kind) {
    return showSideBySide(main, study, kind, [...new Set(asked.getAll(kind).map(Number))], signal);
  }
  study.filter = { text: asked.get("filter") ?? "", state: asked.get("state") ?? "" };
  return showStudy(main, study, signal);
}

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const asked = () => new URLSearchParams(location.hash.slice(1));
  closeDialogs();
  const problem = asked().has("token") && backend.live ? await signInByLink(asked()) : "";
  if (signal.aborted) return;
  if (backend.live) rememberPage();
  main.replaceChildren();
  restoreScroll(main, signal);
  signOut.hidden = !backend.live || !backend.signedIn;
  if (backend.signedIn) return show(asked(), signal);
  study = null; // The next user may have other rights.
  showSignIn(main, problem, route);
}

startTheme(document.getElementById("theme"));
signOut.addEventListener("click", async () => {
  const problem = await backend.signOut();
  history.replaceState(null, "", address());
  await route();
  if (problem) setStatus(`Signed out in this browser only. ${problem}`, true);
});
addEventListener("session", route);
addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  route();
});
route();
