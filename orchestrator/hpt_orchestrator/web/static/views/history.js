// How a study was revised, and what a confirmation made of its best points.

import { backend } from "../data/backend.js";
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
    at === 0 ? { name: "Search's score", value: (point) => point.inSearch } : [],
  ];
}

/** A report has only its own study's pages. */
function linkTo(study, keys, label) {
  const isThere = backend.live || keys.study === study.name;
  return isThere ? link(address(keys), label) : String(label);
}

function confirmedPoints(study, { study: name, search, points, objectives, repeats }) {
  const parameter = (key) => ({
    name: key,
    value: ({ params }) => (Object.hasOwn(params, key) ? params[key] : null),
  });
  const own = ({ place, number }) => linkTo(study, { study: name, ...place }, number);
  const searched = ({ source }) =>
    source && linkTo(study, { study: search, ...source }, Object.entries(source)[0].join(" "));
  const columns = [
    { name: "Point", show: own, text: true },
    { name: "In the search", show: searched, text: true },
    { name: "Runs", show: ({ runs }) => `${runs}/${repeats}` },
    objectives.map(scoreColumns),
    [...new Set(points.flatMap(({ params }) => Object.keys(params)))].map(parameter),
  ];
  return h("div.scroll", plainTable(columns.flat(3), points));
}

function whose(study, found) {
  const named = (name) => linkTo(study, { study: name }, name);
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
      found.points.length > 0 && confirmedPoints(study, found),
      h("p.note", whose(study, found), "The search's score is partly luck, and is not counted."),
    );
  };
  return { element, update };
}
