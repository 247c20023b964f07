// Light or dark: the system's choice, until the reader makes one.

import { stored } from "./stored.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const chosen = stored("hpt-theme");

export function startTheme(button) {
  const systems = () => (system.matches ? "dark" : "light");
  const apply = () => {
    const theme = chosen.get() ?? systems();
    document.documentElement.dataset.theme = theme;
    button.textContent = theme === "dark" ? "Light theme" : "Dark theme";
    dispatchEvent(new Event("theme"));
  };
  button.addEventListener("click", () => {
    const next = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
    chosen.set(next === systems() ? null : next);
    apply();
  });
  system.addEventListener("change", apply);
  apply();
}

/** Returns a colour of base.css, as red, green and blue. */
export function channels(name) {
  const style = getComputedStyle(document.documentElement);
  const hex = (style.getPropertyValue(`--${name}`) || style.getPropertyValue("--faint")).trim();
  return [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
}

export const colour = (name, alpha = 1) => `rgba(${channels(name)},${alpha})`;
