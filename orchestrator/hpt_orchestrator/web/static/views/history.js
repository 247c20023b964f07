// How a study was revised, and what a confirmation made of its best points.

import { backend } from "../data/backend.js";
import { counted, mean } from "../data/selection.js";
import { address, link } from "../page/addresses.js";
import { fill, h } from "../page/dom.js";
import { count, moment, plusMinus, short, span } from "../page/format.js";
import { card, prose, remark } from "../page/parts.js";
import { plainTable } from "../page/tables.js";

const numbers = (values) => values?.map(Number);

export function revisionsView(study) {
  const list = h("div.stack.limited");
  const element = card("revisions", "Revisions", null, list);
  const describe = ({ version, firstTrial, time }, at) => {
    const changes = study.info.private?.changes[at] ?? [];
    const title = [
      link(address({ study: study.name, filter: `version=${version}` }), `Version ${version}`),
      `, from trial ${firstTrial} on `,
      h("span.note", moment(time)),
    ];
    return remark("paused", title, changes.map(prose));
  };
  const update = () => {
    element.hidden = !study.info.revisions.length;
    fill(list, study.info.revisions.map(describe).reverse());
  };
  return { element, update };
}

function scoreColumns(metric, at) {
  const of = (point) => point.scores[at] ?? {};
  const behind = (point) =>
    of(point).behind != null &&
    plusMinus(Number(of(point).behind), numbers(of(point).behindInterval), 3);
  return [
    { name: `Mean ${metric}`, show: (point) => short(of(point).mean, 6) },
    { name: "95% interval", show: (point) => span(numbers(of(point).interval)) },
    { name: "Behind by", show: behind },
    at === 0
      ? {
          name: "Search's score",
          value: (point) => (point.searchScores.length ? mean(point.searchScores) : null),
        }
      : [],
  ];
}

/** A confirmation keeps each point's scores in the search, but not its number there. */
function inSearch(search, { searchScores, params }) {
  const scores = (point) => counted(point.trials).map(({ values }) => values[0]);
  const alike = (point) =>
    Object.keys(params).filter((name) => point.lead.params[name] === params[name]).length;
  const [first, next] = search.ranked
    .filter((point) => scores(point).join() === searchScores.join())
    .sort((a, b) => alike(b) - alike(a));
  const isClear = first && (!next || alike(next) < alike(first));
  return isClear && link(search.pointAddress(first), search.title(first));
}

/** `search` is the study that was confirmed, if this is its page. */
function confirmedPoints({ study, points, objectives, repeats }, search) {
  const names = new Set(points.flatMap(({ params }) => Object.keys(params)));
  const pointValue = (point, name) =>
    Object.hasOwn(point.params, name) ? point.params[name] : null;
  const page = ({ number, lead }) =>
    address(repeats > 1 ? { study, point: number } : { study, trial: lead });
  const numbered = (point) =>
    backend.live ? link(page(point), point.number) : String(point.number);
  const columns = [
    { name: "Point", show: numbered, text: true },
    { name: "In this study", show: (point) => search && inSearch(search, point), text: true },
    { name: "Runs", show: ({ runs }) => `${runs}/${repeats}` },
    objectives.map(scoreColumns),
    [...names].map((name) => ({ name, value: (point) => pointValue(point, name) })),
  ];
  return h("div.scroll", plainTable(columns.flat(3), points));
}

function whose(study, found) {
  const named = (name) => (backend.live ? link(address({ study: name }), name) : name);
  if (found.study === study.name) {
    return found.search && ["This study ran the best points of ", named(found.search), " again. "];
  }
  const later = study.trials.filter(
    ({ state, attempts }) => state === "succeeded" && attempts.at(-1)?.end > found.createTime,
  );
  return [
    [named(found.study), " ran this study's best points again, and numbers them from 0. "],
    later.length > 0 &&
      h(
        "strong",
        `It does not include the ${count(later.length, "trial")} that finished after it began. `,
      ),
  ];
}

export function confirmationView(study) {
  const body = h("div.stack");
  const element = card("confirmation", "Confirmation", null, body);
  const update = () => {
    const found = study.confirmation;
    element.hidden = !found;
    if (!found) return;
    const warnings = found.private?.warnings ?? [];
    const withheld = found.warningCount - warnings.length;
    const isEarly = found.state === "running" && found.outcome === "no_result";
    fill(
      body,
      remark(
        found.outcome === "winner" ? "running" : "pending",
        isEarly ? "No run has finished yet." : found.message,
      ),
      warnings.map((text) => remark("pending", null, prose(text))),
      withheld > 0 &&
        remark(
          "pending",
          `It has ${count(withheld, "warning")}, which a report shows only with --private.`,
        ),
      found.points.length > 0 && confirmedPoints(found, found.study !== study.name && study),
      h("p.note", whose(study, found), "The search's score is partly luck, and is not counted."),
    );
  };
  return { element, update };
}
