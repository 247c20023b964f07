// Returns to where the reader was after Back. The browser cannot, since a screen fills later.

const SECONDS_TO_FILL = 2;
const places = new Map();
let entry = null;

history.scrollRestoration = "manual";
addEventListener("scroll", () => places.set(entry, scrollY));

/** Call it as the screen changes. A new entry in the history starts at the top. */
export function restoreScroll(main, signal) {
  if (!history.state) history.replaceState(`${performance.timeOrigin + performance.now()}`, "");
  entry = history.state;
  const place = places.get(entry) ?? 0;
  scrollTo(0, 0);
  if (!place) return;
  const growth = new ResizeObserver(() => scrollTo(0, place));
  growth.observe(main);
  const until = AbortSignal.any([signal, AbortSignal.timeout(1000 * SECONDS_TO_FILL)]);
  until.addEventListener("abort", () => growth.disconnect());
  for (const event of ["wheel", "keydown", "pointerdown"]) {
    addEventListener(event, () => growth.disconnect(), { signal: until });
  }
}
