// Choosing rows of a table, to compare them.

import { address } from "./addresses.js";
import { fill, h } from "./dom.js";
import { sortedTable } from "./tables.js";

/** Each gets a colour of its own in a plot. */
export const MOST_COMPARED = 8;

export const series = (at) => `series-${at % MOST_COMPARED}`;

export const tooMany = (noun) => `At most ${MOST_COMPARED} ${noun} can be compared at once.`;

/**
 * Returns a sorted `table`, the set of `picked` keys, and `picks`, which is {box, bar, refresh}.
 * The keys are kept in `choices`. Their comparison's address has `place`, and them under `noun`.
 */
export function pickingTable(choices, pageSize, noun, place, update) {
  choices.picked ??= new Set();
  const { picked } = choices;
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
    const href = address({ ...place, [noun]: [...picked] });
    return h("a.button", { href }, `Compare ${picked.size} ${noun}`);
  };
  const refresh = () =>
    fill(bar, compare(), picked.size > 0 && h("button.quiet", { onclick }, "Untick all"));
  return { table: sortedTable(choices, pageSize, update), picked, picks: { box, bar, refresh } };
}
