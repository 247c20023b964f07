// When to ask the server, and when to draw.

import { backend } from "../data/backend.js";
import { moment } from "./format.js";

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function setStatus(text, trouble = false) {
  const status = document.getElementById("status");
  if (status.textContent !== text) status.textContent = text;
  status.classList.toggle("trouble", trouble);
}

export function sayUpToDate() {
  setStatus(backend.live ? "Live" : `Report of ${moment(backend.time)}`);
}

/** Runs `step` until the screen is left: each second, less often if it is slow, once in a report. */
export async function poll(signal, step, onError = () => {}) {
  while (!signal.aborted) {
    const start = performance.now();
    try {
      await step();
    } catch (error) {
      if (error.status === undefined) throw error;
      if (signal.aborted) return;
      setStatus(error.message, true);
      onError(error);
    }
    if (!backend.live) return;
    await sleep(Math.min(Math.max(1000, 2 * (performance.now() - start)), 5000));
    while (document.hidden && !signal.aborted) await sleep(500);
  }
}

/** Resolves once the browser has shown what was drawn, or soon, since a hidden tab shows nothing. */
function painted() {
  const frame = () => new Promise(requestAnimationFrame);
  return Promise.race([frame().then(frame), sleep(200)]).then(() => sleep(20));
}

const queues = new WeakMap();

/** A screen's plots are drawn in the order asked for, with a frame between for the reader's input. */
export function inTurn(signal, draw) {
  const turn = (queues.get(signal) ?? Promise.resolve()).then(() => signal.aborted || draw());
  queues.set(signal, Promise.allSettled([turn]).then(painted));
  return turn;
}

/**
 * Returns a function that asks for `draw`. Requests that come meanwhile are merged into one, and
 * after the first drawing they wait until the element is in sight.
 */
export function drawnLazily(element, signal, draw) {
  let [due, busy, drawn, inSight] = [false, false, false, false];
  const run = async () => {
    if (busy) return;
    busy = true;
    while (due && (inSight || !drawn) && !signal.aborted) {
      try {
        await inTurn(signal, () => {
          due = false;
          return draw();
        });
        drawn = true;
        element.setAttribute("aria-busy", "false");
      } catch (error) {
        if (error.status === undefined) reportError(error);
        else setStatus(error.message, true);
        if (error.status === 0 || error.status === 503) setTimeout(request, 2000);
      }
    }
    busy = false;
  };
  const request = () => {
    due = true;
    run();
  };
  const sight = new IntersectionObserver(
    (entries) => {
      inSight = entries.at(-1).isIntersecting;
      run();
    },
    { rootMargin: "200px" },
  );
  sight.observe(element);
  signal.addEventListener("abort", () => sight.disconnect());
  for (const event of ["theme", "resize"]) {
    addEventListener(
      event,
      () => {
        if (drawn && event === "theme") drawn = false; // So that none is left in the old colours.
        if (element.getAttribute("aria-busy") === "false") request();
      },
      { signal },
    );
  }
  element.setAttribute("aria-busy", "true");
  return request;
}
