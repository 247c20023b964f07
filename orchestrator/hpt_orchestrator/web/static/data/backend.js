// Where the data comes from: the server (web/calls.py), or the report's own file (web/report.py).

import { stored } from "../page/stored.js";

const failure = (status, message) => Object.assign(new Error(message), { status });

class Server {
  live = true;
  onlyStudy = null;
  session = stored(`hpt-session ${location.pathname}`);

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

  async call(name, request = {}) {
    const session = this.session.get();
    try {
      return await this.send(name, request, session);
    } catch (error) {
      if (error.status === 401 && [session, null].includes(this.session.get())) {
        this.session.set(null);
        dispatchEvent(new Event("signed-out"));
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
    this.metrics = data.curves.map(({ metric }) => metric);
  }

  async call(name, { cursor, trial, metric, groups }) {
    const { changes, insights, details, curves } = this.data;
    if (name === "changes") return cursor ? { cursor, now: this.time } : changes;
    if (name === "insights") return insights;
    if (name === "details") return details[trial];
    const { byKey } = curves.find((one) => one.metric === metric);
    return groups.map((group) => byKey[group.join()] ?? { steps: [], values: [] });
  }
}

const embedded = document.getElementById("report");
export const backend = embedded ? new Report(JSON.parse(embedded.textContent)) : new Server();
