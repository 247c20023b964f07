import { fill, h } from "../page/dom.js";
import { closeDialogs, empty } from "../page/parts.js";
import { loadPlotly } from "../page/plot.js";
import { poll, sayUpToDate } from "../page/timing.js";

/** Shows `content` once the studies are known, and calls `update` whenever there may be news. */
export function follow(main, studies, signal, content, update) {
  const notice = h("div.card", empty("Loading…"));
  const body = h("div.stack", { hidden: true }, content);
  main.append(notice, body);
  const ages = () => studies.map(({ info }) => info?.createTime).join();
  const step = async () => {
    const [before, refreshed] = [ages(), Promise.all(studies.map((study) => study.refresh()))];
    // Preload while the server reads. A plot that needs Plotly reports any failure.
    loadPlotly().catch(() => {});
    const changed = (await refreshed).includes(true);
    if (signal.aborted) return;
    if (before !== ages()) closeDialogs(); // The name is another study's now.
    const first = body.hidden;
    [notice.hidden, body.hidden] = [true, false];
    await update(changed || first);
    if (!signal.aborted) sayUpToDate();
  };
  poll(signal, step, (error) => {
    if (error.status !== 404 && !body.hidden) return; // What was last seen is better than nothing.
    closeDialogs();
    fill(notice, empty(error.message));
    [notice.hidden, body.hidden] = [false, true];
  });
}
