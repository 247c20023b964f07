// Tables: plain ones, ones that sort and turn pages, and things side by side.

import { fill, h } from "./dom.js";
import { apart, short, whole } from "./format.js";
import { empty } from "./parts.js";

// A column has a `name` and a row's `value`. It may have its own way to `show` a row, be `text`
// and so set to the left, and sort downwards at the first click, with a `firstWay` of -1.
const cell = (tag, column) => (column.text ? tag : `${tag}.number`);
const idOf = (column) => column.id ?? column.name;

function tableRow(columns, row) {
  const shown = (column) => (column.show ? column.show(row) : short(column.value(row)));
  return h(
    "tr",
    columns.map((column) => h(cell("td", column), [shown(column)])),
  );
}

function table(headers, rows) {
  return h("table", h("thead", h("tr", headers)), h("tbody", rows));
}

/** A column with nothing in it is left out. `below` may give a row something to go under it. */
export function plainTable(columns, rows, below = () => null) {
  const has = (value) => Boolean(value) || value === 0;
  const used = columns.filter((column) =>
    rows.some((row) => has((column.value ?? column.show)(row))),
  );
  const under = (content) => content && h("tr.below", h("td", { colspan: used.length }, content));
  return table(
    used.map((column) => h(cell("th", column), column.name)),
    rows.map((row) => [tableRow(used, row), under(below(row))]),
  );
}

/** A missing value or NaN goes last, whichever way the rest go. */
function sorted(rows, column, way) {
  const keyed = rows.map((row) => [column.value(row), row]);
  const lacks = ([value]) => value == null || Number.isNaN(value);
  const compare = ([a], [b]) => {
    if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
    return a === b ? 0 : a < b ? -way : way;
  };
  return [...keyed.filter((pair) => !lacks(pair)).sort(compare), ...keyed.filter(lacks)].map(
    ([, row]) => row,
  );
}

/**
 * Returns {element, pager, show}. The reader's sorting and page are kept in `choices`, and `update`
 * is called when they change.
 */
export function sortedTable(choices, pageSize, update) {
  const [element, range] = [h("div.scroll"), h("span.faint")];
  const choose = (changes) => {
    Object.assign(choices, changes);
    update();
  };
  const turn = (label, by) =>
    h("button", { hidden: true, onclick: () => choose({ page: choices.page + by }) }, label);
  const [previous, next] = [turn("Previous", -1), turn("Next", 1)];

  function header(column) {
    const id = idOf(column);
    const onclick = () =>
      choose({ id, way: choices.id === id ? -choices.way : (column.firstWay ?? 1), page: 0 });
    const order = choices.id === id && (choices.way > 0 ? "ascending" : "descending");
    const button = h("button", { onclick, "data-key": id }, column.name);
    return h(cell("th", column), { "aria-sort": order }, button);
  }

  /** `first` is the sorting until the reader chooses one. Another `filter` starts at page 1. */
  function show(columns, rows, { first, filter, none }) {
    if (!columns.some((column) => idOf(column) === choices.id)) Object.assign(choices, first);
    const column = columns.find((one) => idOf(one) === choices.id);
    const pages = Math.max(Math.ceil(rows.length / pageSize), 1);
    choices.page = filter === choices.filter ? Math.min(choices.page, pages - 1) : 0;
    choices.filter = filter;
    const start = choices.page * pageSize;
    const shown = (column ? sorted(rows, column, choices.way) : rows).slice(
      start,
      start + pageSize,
    );
    [previous.disabled, next.disabled] = [choices.page === 0, choices.page === pages - 1];
    previous.hidden = next.hidden = pages === 1;
    const place = `${whole(start + 1)} to ${whole(start + shown.length)} of ${whole(rows.length)}`;
    fill(range, pages > 1 && place);
    const body = shown.map((row) => tableRow(columns, row));
    fill(element, shown.length ? table(columns.map(header), body) : empty(none));
  }
  return { element, pager: [range, previous, next], show };
}

export const differs = ({ values }) => values.some((value) => !Object.is(value, values[0]));

/**
 * `groups` are [title, rows]. A row has a `name` and `values`, one under each of the `titles`, and
 * perhaps the same as they are to be `shown`.
 */
export function sideBySide(titles, groups, isMarked = () => false) {
  const line = (row) => {
    const texts = row.shown ?? row.values.map(apart(row.values));
    const cells = texts.map((text) => h("td", [text || "–"]));
    return h(isMarked(row) ? "tr.differs" : "tr", h("th", { scope: "row" }, row.name), cells);
  };
  const bodies = groups
    .map(([title, rows]) => [title, rows.filter(({ values }) => values.some((one) => one != null))])
    .filter(([, rows]) => rows.length)
    .map(([title, rows]) =>
      h("tbody", h("tr.group", h("th", { colspan: titles.length + 1 }, title)), rows.map(line)),
    );
  const head = [h("td"), titles.map((title) => h("th", title))];
  return h("table.side-by-side", h("thead", h("tr", head)), bodies);
}
