// What follows the # in the page's address. main.js reads it.

import { h } from "./dom.js";

/** Takes {study, trial} and the like. An empty value is left out, and a list repeats its key. */
export function address(keys = {}) {
  const pairs = Object.entries(keys).flatMap(([key, value]) =>
    [value].flat().flatMap((one) => (one === "" ? [] : [[key, one]])),
  );
  return `#${new URLSearchParams(pairs)}`;
}

/** Changes the address without leaving the screen, and without a step in the history. */
export function noteAddress(keys) {
  history.replaceState(history.state, "", address(keys));
  dispatchEvent(new Event("address"));
}

export const link = (href, label) => h("a", { href, "data-key": href }, String(label));
