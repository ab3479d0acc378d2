const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
const timeOfDay = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/**
 * What is unknown is a dash, and never a zero. Milliseconds take no second prefix.
 * @param {number | null | undefined} value
 */
export function figure(value, unit = "") {
  return value === null || value === undefined ? "–" : (unit === " ms" && value >= 999.5 ? plain : compact).format(value) + unit;
}

/** @param {number | null | undefined} share */
export function percent(share) {
  return share === null || share === undefined ? "–" : `${Math.round(100 * share)}%`;
}

/**
 * @param {number} seconds
 * @param {number} units how many to give, from the largest
 */
export function duration(seconds, units = 2) {
  const whole = Math.round(Math.max(seconds, 0));
  const parts = /** @type {const} */ ([[Math.floor(whole / 86400), "d"], [Math.floor(whole / 3600) % 24, "h"], [Math.floor(whole / 60) % 60, "m"], [whole % 60, "s"]]);
  const first = parts.findIndex(([count]) => count > 0);
  return first < 0 ? "0s" : parts.slice(first, first + units).filter(([count]) => count > 0).map((part) => part.join("")).join(" ");
}

/** @param {string} time in RFC 3339 */
export function secondsOf(time) {
  return Date.parse(time) / 1000;
}

/** @param {number} seconds since 1970 */
export function clock(seconds) {
  return timeOfDay.format(1000 * seconds);
}

/** @param {number} seconds since 1970 */
function isNear(seconds) {
  return Math.abs(Date.now() / 1000 - seconds) < 20 * 3600;
}

/** @param {number} seconds since 1970 */
export function moment(seconds) {
  return isNear(seconds) ? clock(seconds) : dayAndTime.format(1000 * seconds);
}

/** @param {number} seconds since 1970, which are rounded up to the minute */
export function minute(seconds) {
  const whole = 60 * Math.ceil(seconds / 60);
  return isNear(whole) ? clock(whole).slice(0, -3) : moment(whole);
}

/** @param {Target[]} targets */
export function changes(targets) {
  const name = (/** @type {Target} */ t) => (t.knob === "executors" ? t.subject : [t.subject ? t.knob : t.knob.replace("_", " "), t.subject].filter(Boolean).join(" of "));
  return targets.map((t) => (t.knob === "restart" ? name(t) : `${name(t)} ${figure(t.from)} → ${figure(t.to)}`)).join(", ");
}

/** @param {Options} options */
export function optionList(options) {
  return Object.entries(options).map(([name, value]) => `${name} ${typeof value === "string" && value ? value : JSON.stringify(value)}`).join(", ");
}

/** Orders names as people do: t-2 before t-10. */
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;
