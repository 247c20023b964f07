// A study's name and state, its main figures, and its warnings.

import { counted } from "../data/selection.js";
import { secondsRun } from "../data/usage.js";
import { link } from "../page/addresses.js";
import { fill, h } from "../page/dom.js";
import { cause, count, duration, moment, short, whole } from "../page/format.js";
import { countsInWords, progressBar, prose, remark, state, tile } from "../page/parts.js";
import { retryButton, stopStudyButton } from "./actions.js";

const MOST_WARNINGS = 5;

function bestTile(study) {
  const {
    objectives: [objective],
    best,
    bestValues,
    repeats,
  } = study.info;
  if (!objective) return tile("Objective", "None", "Its trials just run.");
  const label = `${objective.goal === "maximize" ? "Highest" : "Lowest"} ${objective.metric}`;
  if (best === null) return tile(label, "–", study.noSuccess);
  const point = study.point(study.bestPoint);
  return tile(label, short(Number(bestValues[0]), 6), [
    link(study.pointAddress(point), study.title(point)),
    repeats > 1 && `, mean of ${count(counted(point.trials).length, "repeat")}`,
    study.info.inDoubt && h("strong", " (in doubt: hpt best says why)"),
  ]);
}

function tiles(study) {
  const { info } = study;
  const seconds = study.trials.reduce((sum, trial) => sum + study.seconds(trial), 0);
  const each = info.gpus ? `${short(info.gpus)} GPU${info.gpus > 1 ? "s" : ""} each` : "";
  const elapsed = info.runSeconds === null ? "–" : duration(secondsRun(study));
  const [fullest] = study.trials
    .filter(({ gpu }) => gpu?.memory)
    .sort((a, b) => b.gpu.bytes - a.gpu.bytes);
  return [
    bestTile(study),
    tile(
      "Trials done",
      `${whole(info.ended)} of ${whole(info.planned)}`,
      progressBar(info),
      countsInWords(info.counts),
    ),
    tile(
      info.gpus ? "GPU time" : "Training time",
      duration(seconds * (info.gpus || 1)),
      [`${count(info.parallel, "trial")} at a time`, each].filter(Boolean).join(", "),
    ),
    fullest &&
      tile(
        "Peak GPU memory",
        fullest.gpu.memory,
        study.trialLink(fullest.number, `Trial ${fullest.number}`),
      ),
    tile("Ran for", elapsed, `first started ${moment(info.createTime)}`),
  ];
}

function remarks({ state: name, reason, private: { message, warnings = [] } = {} }) {
  const resume =
    "Nothing is running this study. Run its file again, or start its service, and it goes on.";
  const more = warnings.length - MOST_WARNINGS;
  return [
    name === "interrupted" && remark(name, "Interrupted", h("p", resume)),
    reason && reason !== "completed" && remark(name, cause(reason), prose(message)),
    warnings.slice(0, MOST_WARNINGS).map((text) => remark("pending", null, prose(text))),
    more > 0 &&
      h("p.note", `${count(more, "more warning")}: `, h("code", "hpt show"), " lists them."),
  ];
}

export function summaryView(study) {
  const [head, figures, notices] = [h("div.row"), h("dl.tiles"), h("div.card", { id: "warnings" })];
  const [retry, stop] = [retryButton(study), stopStudyButton(study)];
  const element = h(
    "section.stack",
    { id: "summary" },
    h("div.row", head, h("div.row.end", retry.element, stop.element)),
    figures,
    notices,
  );
  const update = () => {
    const { info } = study;
    const method = [
      info.namespace && `namespace ${info.namespace}`,
      info.private?.owner && `owned by ${info.private.owner}`,
      `${info.sampler} sampler`,
      info.pruner && `${info.pruner} pruner`,
      `${info.backend} back end`,
      info.version > 1 && `version ${info.version}`,
    ];
    fill(
      head,
      h("h1", study.name),
      state(info.state),
      h("span.faint", method.filter(Boolean).join(" · ")),
    );
    fill(figures, tiles(study));
    fill(notices, remarks(info));
    notices.hidden = !notices.childElementCount;
    retry.update();
    stop.update();
  };
  return { element, update };
}
