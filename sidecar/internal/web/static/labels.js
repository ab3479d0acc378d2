import { html, pill } from "./dom.js";
import { duration, minute, secondsOf } from "./format.js";
import { isStale } from "./freshness.js";

/** @param {string} name */
export function topologyLink(name) {
  return html("a", { href: `#/topology?${new URLSearchParams({ name })}`, "data-key": name, title: name }, name);
}

/**
 * @param {Standing} topology
 * @returns {[text: string, tone: string]}
 */
export function verdictOf({ goal_met: met, phase }) {
  if (isStale()) {
    return ["unknown", "muted"];
  }
  if (phase === "crash_loop") {
    return ["✕ crash loop", "bad"];
  }
  if (met === null) {
    return [phase === "running" ? "unknown" : phase.replace("_", " "), "muted"];
  }
  return met ? ["✓ met", "good"] : ["✕ missed", "bad"];
}

/**
 * Says whether it gets through its input, if that is in question.
 * @param {Standing} topology
 * @returns {[text: string, tone: string]}
 */
export function paceOf({ behind, catch_up_seconds: left, read_at: read, faulty_reading: fault }) {
  if (fault) {
    return ["no sound readings", "muted"];
  }
  if (!behind || isStale()) {
    return ["", "muted"];
  }
  return left === null || read === null ? ["cannot keep up", "bad"] : [`catches up by ${minute(secondsOf(read) + left)}`, "warn"];
}

/** @param {Standing} topology */
export function backlogAge({ backlog, backlog_age_seconds: age }) {
  return age === null || backlog === 0 ? "" : `${duration(age)} old`;
}

/** @param {Decision} decision */
export function reasonPill({ reason, targets }) {
  const quiet = ["steady", "confirming", "catching_up", "within_goal", "swapped", "warming_up", "restarting", "settling", "shrink_delay", "inactive"];
  return pill(reason.replaceAll("_", " "), targets.length > 0 ? "first" : quiet.includes(reason) ? "muted" : "warn");
}
