// With several objectives: the points that no other beats in one at no cost in another.

import { front as frontOf } from "../data/selection.js";
import { link } from "../page/addresses.js";
import { fill, h } from "../page/dom.js";
import { count, short } from "../page/format.js";
import { card, joined, key, menu } from "../page/parts.js";
import { Plot, axis, dots, lines, literal, sample } from "../page/plot.js";
import { colour } from "../page/theme.js";
import { drawnLazily } from "../page/timing.js";

const MOST_DOTS = 1000;
const MOST_LINKS = 30;

export function paretoView(study, signal) {
  study.choices.pareto ??= [0, 1];
  const chosen = study.choices.pareto;
  const menus = ["Horizontal objective", "Vertical objective"].map((label, at) =>
    menu(label, (value) => {
      chosen[at] = Number(value);
      redraw();
    }),
  );
  const [plot, legend] = [new Plot("The Pareto front", signal, ".tall"), h("div.row")];
  const element = card("pareto", "Pareto front", menus, plot.element, legend);

  const redraw = drawnLazily(element, signal, async () => {
    const { objectives } = study.info;
    menus.forEach((one, at) => {
      one.offer(
        objectives.map(({ metric }, index) => [index, metric]),
        chosen[at],
      );
      one.hidden = objectives.length < 3;
    });
    const { ranked, isFiltered } = study.selection;
    if (!ranked.length) return plot.say(study.noResult);
    const [x, y] = chosen;
    const front = frontOf(study, ranked).sort((a, b) => a.values[x] - b.values[x]);
    const numbers = new Set(front.map(({ number }) => number));
    const add = (trace, point) => {
      const scores = objectives.map(
        ({ metric }, at) => `${literal(metric)}: ${short(point.values[at], 6)}`,
      );
      trace.add(
        point.values[x],
        point.values[y],
        [study.title(point), ...scores].join("<br>"),
        study.pointAddress(point),
      );
    };
    const [others, leaders] = [
      dots("beaten", colour("succeeded", 0.45), 7),
      dots("front", colour("best"), 9),
    ];
    const edge = lines("edge", colour("best", 0.5), 1.5, {
      shape: objectives[x].goal === "minimize" ? "hv" : "vh",
    });
    // A mean that lacks a repeat may lack the bad one, so it does not compete.
    const partial = dots("partial", colour("pruned"), 7, { symbol: "circle-open" });
    for (const point of sample(
      ranked.filter(({ number }) => !numbers.has(number)),
      MOST_DOTS,
    )) {
      add(point.complete === ranked[0].complete ? others : partial, point);
    }
    for (const point of front) add(leaders, point);
    // With three or more objectives, the front's projection is not a line.
    if (objectives.length === 2) for (const point of front) add(edge, point);
    const hasRepeats = study.info.repeats > 1;
    const links = front
      .slice(0, MOST_LINKS)
      .map((point) => link(study.pointAddress(point), (hasRepeats ? point : point.lead).number));
    fill(
      legend,
      key(
        "best",
        `${count(front.length, "point")} on the front${isFiltered ? " of those that pass the filter" : ""}`,
      ),
      key(
        "succeeded",
        ranked.length - front.length > MOST_DOTS ? "a sample of the beaten" : "beaten",
      ),
      partial.data.x.length > 0 && h("span.note", "○ lacks a repeat"),
      h(
        "span.note.end",
        hasRepeats ? "Points" : "Trials",
        " on it: ",
        joined(links),
        front.length > MOST_LINKS && " …",
      ),
    );
    const [xaxis, yaxis] = chosen.map((at) =>
      axis(`${objectives[at].metric} (${objectives[at].goal})`),
    );
    await plot.draw([partial, others, edge, leaders], { xaxis, yaxis }, chosen.join());
  });

  const update = () => {
    element.hidden = study.info.objectives.length < 2;
    if (!element.hidden) redraw();
  };
  return { element, update };
}
