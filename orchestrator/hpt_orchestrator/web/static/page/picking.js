// Choosing rows of a table, to compare them.

import { fill, h } from "./dom.js";

/** Each gets a colour of its own in a plot. */
export const MOST_COMPARED = 8;

export const series = (at) => `series-${at % MOST_COMPARED}`;

export const tooMany = (noun) => `At most ${MOST_COMPARED} ${noun} can be compared at once.`;

/** Returns {box, bar, refresh}. `picked` is a set of keys, and `addressOf` takes a list of them. */
export function picking(picked, noun, addressOf, update) {
  const bar = h("div.row");
  const box = (key, label) => {
    const onchange = ({ target }) => {
      picked[target.checked ? "add" : "delete"](key);
      update();
    };
    const own = { "aria-label": `Choose ${label}`, "data-key": `pick ${key}`, onchange };
    return h("input.pick", { type: "checkbox", checked: picked.has(key), ...own });
  };
  const onclick = () => {
    picked.clear();
    update();
  };
  const compare = () => {
    if (picked.size < 2) return h("span.note", `Tick two or more ${noun} to compare them.`);
    if (picked.size > MOST_COMPARED) return h("span.note", tooMany(noun));
    return h("a.button", { href: addressOf([...picked]) }, `Compare ${picked.size} ${noun}`);
  };
  const refresh = () =>
    fill(bar, compare(), picked.size > 0 && h("button.quiet", { onclick }, "Untick all"));
  return { box, bar, refresh };
}
