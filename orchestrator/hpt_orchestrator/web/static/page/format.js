// Numbers, times and reasons in words.

export function short(value, digits = 4) {
  if (value == null) return "";
  if (typeof value !== "number" || !Number.isFinite(value)) return String(value);
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return String(value);
  const rounded = Number(value.toPrecision(digits));
  const size = Math.abs(rounded);
  return size < 1e-3 || size >= 1e6 ? rounded.toExponential() : String(rounded);
}

/** Returns a function that shows a value with enough digits to tell these apart. */
export function apart(values, least = 6) {
  const distinct = [...new Set(values.filter((value) => typeof value === "number"))];
  const tellsApart = (digits) =>
    new Set(distinct.map((one) => short(one, digits))).size === distinct.length;
  let digits = least;
  while (digits < 17 && !tellsApart(digits)) digits++;
  return (value) => short(value, digits);
}

export const span = (interval) => interval?.map(apart(interval, 4)).join(" to ") ?? "";

export function plusMinus(mean, interval, digits = 4) {
  return short(mean, digits) + (interval ? ` ± ${short(interval[1] - mean, 2)}` : "");
}

export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
export const goalInWords = ({ goal, metric }) => `${goal} ${metric}`;
export const listing = (items) => new Intl.ListFormat("en-GB").format(items.map(String));
export const whole = (number) => number.toLocaleString("en-US");
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) =>
  share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;

export function duration(seconds) {
  if (seconds < 9.95) return `${seconds.toFixed(1)}s`;
  const total = Math.round(seconds);
  const minutes = Math.floor(total / 60);
  const two = (number) => String(number % 60).padStart(2, "0");
  if (minutes < 60) return minutes ? `${minutes}m ${two(total)}s` : `${total}s`;
  return `${whole(Math.floor(minutes / 60))}h ${two(minutes)}m`;
}

/** Returns the name and length of a unit that suits an axis this long. */
export function timeUnit(seconds) {
  if (seconds >= 3 * 3600) return ["hours", 3600];
  return seconds >= 180 ? ["minutes", 60] : ["seconds", 1];
}

export function moment(seconds, timeStyle = "short") {
  if (seconds == null) return "";
  return new Date(1000 * seconds).toLocaleString(undefined, { dateStyle: "medium", timeStyle });
}

export function cause(code) {
  const words = { not_finite: "not a finite number", exit_code: "non-zero exit code" };
  const said = words[code] ?? (code ?? "unknown").replaceAll("_", " ");
  return said[0].toUpperCase() + said.slice(1);
}
