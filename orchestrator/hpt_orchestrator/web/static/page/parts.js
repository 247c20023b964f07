// Small pieces that several screens use.

import { fill, h } from "./dom.js";
import { whole } from "./format.js";

export const STATES = [
  "succeeded",
  "pruned",
  "failed",
  "stopped",
  "excluded",
  "paused",
  "running",
  "pending",
];

export const tint = (name) => ({ style: `--colour: var(--${name})` });
export const state = (name) => h("span.state", tint(name), name);
export const key = (name, label = name) => h("span.key", tint(name), label);
export const empty = (...words) => h("p.empty", words);

/** A message as a paragraph. What it has in backticks is set as code. */
export function prose(text) {
  return h(
    "p.lines",
    (text ?? "").split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? h("code", part) : part)),
  );
}

export const joined = (items) => items.map((item, at) => [at > 0 && ", ", item]);

/** Sets the title, and the trail at the top. Each step is [label, address]. */
export function setTrail(...steps) {
  const shown = steps.filter(Boolean);
  document.title = [
    ...shown
      .map(([label]) => label)
      .reverse()
      .slice(0, 2),
    "hpt",
  ].join(" · ");
  const links = shown.map(([label, href]) => (href ? h("a", { href }, label) : h("span", label)));
  fill(document.getElementById("trail"), links);
}

/** Returns a titled section. `id` names it for links and tests. */
export function card(id, title, controls, ...body) {
  const head = h("div.row", h("h2", title), h("div.row.end", controls));
  return h("section.card", { id, "aria-label": title }, head, body);
}

export function tile(label, figure, ...notes) {
  const below = notes.map((note) => h("dd.note", note));
  return h("div.card.tile", h("dt", label), h("dd.figure", figure), below);
}

export function remark(colour, title, ...body) {
  return h("div.remark", tint(colour), title && h("h3", title), body);
}

export function countsInWords(counts) {
  return STATES.filter((name) => counts[name])
    .map((name) => `${whole(counts[name])} ${name}`)
    .join(", ");
}

export function progressBar({ counts, planned }) {
  const part = (name) =>
    h("span", { style: `--colour: var(--${name}); width: ${(100 * counts[name]) / planned}%` });
  const label = countsInWords(counts) || "No trials yet";
  const parts = STATES.filter((name) => counts[name] && name !== "pending").map(part);
  return h("div.progress", { role: "img", "aria-label": label, title: label }, parts);
}

/** Returns a function that makes, for a key of `choices`, the handler of its control. */
export const setter = (choices, onChange) => (name) => (value) => {
  choices[name] = value;
  onChange();
};

export function checkbox(label, checked, onChange) {
  const onchange = (event) => onChange(event.target.checked);
  return h("label", h("input", { type: "checkbox", checked, onchange, "data-key": label }), label);
}

/** Returns a text box that the / key leads to. */
export function searchBox(label, value, signal, oninput) {
  const input = h("input", {
    type: "search",
    "aria-label": label,
    spellcheck: "false",
    value,
    oninput,
  });
  const onKey = (event) => {
    if (event.key !== "/" || event.target.matches("input[type=search], select")) return;
    event.preventDefault();
    input.focus({ preventScroll: true });
  };
  addEventListener("keydown", onKey, { signal });
  return input;
}

/** Returns a menu. Its `offer` takes [value, label] pairs and the value to show. */
export function menu(label, onChange) {
  const element = h("select", { "aria-label": label, onchange: () => onChange(element.value) });
  element.offer = (options, value) => {
    fill(
      element,
      options.map(([option, text]) => h("option", { value: String(option) }, text)),
    );
    if (element.value !== String(value)) element.value = value;
  };
  return element;
}

export function copyable(text, what) {
  const block = h("pre", text);
  const onclick = async ({ target }) => {
    getSelection().selectAllChildren(block);
    // The clipboard is open only to localhost and HTTPS. Elsewhere the text is left selected.
    const copied = await navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    );
    target.textContent = copied ? "Copied" : "Selected";
  };
  return h("div.copyable", block, h("button", { "aria-label": `Copy ${what}`, onclick }, "Copy"));
}

/** A question about a page that has gone must not be answered. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close("");
}

/** Shows a message. With a `verb` it is a question, and resolves to whether that was chosen. */
export function ask(title, body, verb) {
  const button = (label, value) => h("button", { onclick: () => dialog.close(value) }, label);
  const buttons = h(
    "div.row.end",
    button(verb ? "Cancel" : "Close", ""),
    verb && button(verb, "yes"),
  );
  const content = h("div.stack", h("h2", title), body, h("div.row", buttons));
  const dialog = h("dialog", { "aria-label": title }, content);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
