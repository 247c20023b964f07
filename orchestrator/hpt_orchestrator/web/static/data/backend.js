// Where the data comes from: the server (web/calls.py), or the report's own file (web/report.py).

import { stored } from "../page/stored.js";

const SESSION = `hpt-session ${location.pathname}`;

export const failure = (status, message) => Object.assign(new Error(message), { status });

class Server {
  live = true;
  onlyStudy = null;
  session = stored(SESSION);

  constructor() {
    // Another tab has signed in or out.
    addEventListener(
      "storage",
      ({ key }) => key === SESSION && dispatchEvent(new Event("session")),
    );
  }

  get signedIn() {
    return this.session.get() !== null;
  }

  /** Returns what went wrong, if anything did. */
  async signIn(token) {
    if (!/^[!-~]+$/.test(token)) return "That is not the token.";
    try {
      this.session.set(await this.send("session", {}, token));
      return "";
    } catch (error) {
      return error.message;
    }
  }

  /** Returns what went wrong at the server, if anything did. This browser is signed out anyway. */
  async signOut() {
    const session = this.session.get();
    this.session.set(null);
    return this.send("sign-out", {}, session).catch(
      (error) => error.status !== 401 && error.message,
    );
  }

  async call(name, request = {}) {
    const session = this.session.get();
    try {
      return await this.send(name, request, session);
    } catch (error) {
      if (error.status === 401 && [session, null].includes(this.session.get())) {
        this.session.set(null);
        dispatchEvent(new Event("session"));
      }
      throw error;
    }
  }

  async send(name, request, credential) {
    const headers = { Authorization: `Bearer ${credential}`, "Content-Type": "application/json" };
    let response, text;
    try {
      response = await fetch(`api/${name}`, {
        method: "POST",
        headers,
        body: JSON.stringify(request),
      });
      text = await response.text();
    } catch {
      throw failure(0, "The dashboard's server does not answer.");
    }
    if (!response.ok) throw failure(response.status, text);
    return JSON.parse(text);
  }
}

class Report {
  live = false;
  signedIn = true;

  constructor(data) {
    this.data = data;
    this.onlyStudy = data.changes.study.name;
    this.time = data.changes.now;
    /** Those whose curves it has. */
    this.metrics = data.curves.map(({ metric }) => metric);
  }

  async call(name, { cursor, trial, metric, groups }) {
    const { changes, details, curves } = this.data;
    if (name === "changes") return cursor ? { cursor, now: this.time } : changes;
    if (name === "insights" || name === "confirmation") return this.data[name];
    if (name === "details") return details[trial];
    const { byKey } = curves.find((one) => one.metric === metric);
    return groups.map((group) => byKey[group.join()] ?? { steps: [], values: [] });
  }
}

const embedded = document.getElementById("report");
export const backend = embedded ? new Report(JSON.parse(embedded.textContent)) : new Server();
