// With several objectives: the points that no other beats in one at no cost in another.

import { fill, h } from "../page/dom.js";
import { count, short } from "../page/format.js";
import { card, key, menu, trialLink } from "../page/parts.js";
import { Plot, axis, dots, lines, literal, sample } from "../page/plot.js";
import { colour } from "../page/theme.js";
import { drawnLazily } from "../page/timing.js";

const MOST_DOTS = 1000;
const MOST_LINKS = 30;

export function paretoView(study, signal) {
  const chosen = (study.choices.pareto ??= [0, 1]);
  const menus = ["Horizontal objective", "Vertical objective"].map((label, at) =>
    menu(label, (value) => {
      chosen[at] = Number(value);
      redraw();
    }),
  );
  const [plot, legend] = [new Plot(study, "The Pareto front", signal, ".tall"), h("div.row")];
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
    const { ranked } = study;
    if (!ranked.length) return plot.say(study.noResult);
    const [x, y] = chosen;
    const numbers = new Set(study.insights.front);
    const front = ranked
      .filter(({ number }) => numbers.has(number))
      .sort((a, b) => a.values[x] - b.values[x]);
    const add = (trace, point) => {
      const scores = objectives.map(
        ({ metric }, at) => `${literal(metric)}: ${short(point.values[at], 5)}`,
      );
      trace.add(
        point.values[x],
        point.values[y],
        [study.title(point), ...scores].join("<br>"),
        point.lead.number,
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
    const links = front
      .slice(0, MOST_LINKS)
      .map((point, at) => [at ? ", " : " ", trialLink(study, point.lead.number)]);
    fill(
      legend,
      key("best", `${count(front.length, "point")} on the front`),
      key(
        "succeeded",
        ranked.length - front.length > MOST_DOTS ? "a sample of the beaten" : "beaten",
      ),
      partial.data.x.length > 0 && h("span.note", "○ lacks a repeat"),
      h("span.note.end", "Trials on it:", links, front.length > MOST_LINKS && " …"),
    );
    const [xaxis, yaxis] = chosen.map((at) =>
      axis(`${objectives[at].metric} (${objectives[at].goal})`),
    );
    await plot.draw([partial, others, edge, leaders], { xaxis, yaxis }, chosen.join());
  });

  const update = () => {
    element.hidden = study.info.objectives.length < 2;
    if (!element.hidden && study.insights) redraw();
  };
  return { element, update };
}
