// How far the figures on the page can be trusted.

import { duration, secondsOf } from "./format.js";
import { Refusal, causeOf } from "./sidecar.js";

const mostNamed = 3;

/** @type {Freshness | undefined} the last answer, which came at `answered` on the page's own clock */
let last;
let answered = 0;
/** @type {unknown} why the last request failed, if it did */
let failure;

/** @param {Freshness | undefined} answer undefined for a page that has had none */
export function noteAnswer(answer) {
  [last, answered, failure] = [answer, performance.now(), undefined];
}

/** @param {unknown} error */
export function noteFailure(error) {
  failure = error;
}

/**
 * Ages go by the sidecar's clock, as the browser's may be wrong.
 * @param {string} time
 */
function secondsSince(time) {
  return secondsOf(last?.now ?? time) - secondsOf(time) + (performance.now() - answered) / 1000;
}

/** @param {Maybe<string>} time */
export function ago(time) {
  return time === null ? "–" : `${duration(secondsSince(time))} ago`;
}

/** Returns why nothing on the page is up to date, or "". */
function outage() {
  if (failure) {
    return causeOf(failure);
  }
  if (last?.engine_error) {
    return `the cluster cannot be read: ${last.engine_error}`;
  }
  const late = last?.taken_at && secondsSince(last.taken_at) > 3 * last.interval_seconds + 5;
  return late ? "the sidecar has not finished a cycle since" : "";
}

/** While this holds the page is grey, and shows no verdict. */
export function isStale() {
  return outage() !== "" || Boolean(last?.all_faulty);
}

function faultyReadings() {
  const all = Object.entries(last?.faulty_readings ?? {});
  const named = all.slice(0, mostNamed).map(([name, cause]) => `${name} (${cause})`).join(", ");
  return all.length > mostNamed ? `${named} and ${all.length - mostNamed} more` : named;
}

/** Returns what is wrong with the figures, or "". */
export function doubt() {
  if (failure instanceof Refusal && failure.status === 401) {
    return "This sidecar shows nothing without a token. Sign in.";
  }
  const [cause, faulty] = [outage().replace(/[^.?]$/, "$&."), faultyReadings()];
  if (cause) {
    return last?.taken_at ? `These figures are stale: ${cause}` : `There is nothing to show: ${cause}`;
  }
  return faulty && `Readings are missing or stale, so there is no verdict on ${faulty}.`;
}
