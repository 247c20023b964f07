// Builds elements. A string always becomes a text node, so nothing that a user wrote is markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

/** h("p.note", {title: "…"}, child, …). Children that are false, null or empty are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  return build(
    document.createElement(tag),
    { class: classes.join(" ") || null, ...attributes },
    children,
  );
}

export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const built = new WeakMap();

/** Replaces an element's children if they differ. Focus stays on the one with the same data-key. */
export function fill(element, ...children) {
  const next = h("div", children);
  if (built.get(element) === next.innerHTML) return;
  built.set(element, next.innerHTML);
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...next.childNodes);
  if (focused)
    element.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}
