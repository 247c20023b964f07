// Remembers which page is open, so that the link of a restarted server can return to it.

import { stored } from "./stored.js";

const open = stored(`hpt-page ${location.pathname}`);

export const openPage = () => new URLSearchParams(open.get()?.slice(1));
export const rememberPage = () => open.set(location.hash);
const forgetPage = () => open.set(null);

addEventListener("address", rememberPage);
addEventListener("focus", () => location.hash.includes("token=") || rememberPage());
addEventListener("pagehide", () => open.get() === location.hash && forgetPage());
