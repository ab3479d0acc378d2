import { html, pill } from "./dom.js";
import { duration, figure, minute, secondsOf } from "./format.js";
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
export function paceOf({ behind, decision, catch_up_seconds: left, read_at: read, faulty_reading: fault }) {
  if (fault) {
    return ["no sound readings", "muted"];
  }
  if (!behind || isStale()) {
    return ["", "muted"];
  }
  if (left !== null && read !== null) {
    return [`catches up by ${minute(secondsOf(read) + left)}`, "warn"];
  }
  return decision?.reason === "catching_up" ? ["behind", "warn"] : ["cannot keep up", "bad"];
}

/**
 * Says how old the backlog is, and how large it may be if that is not known exactly.
 * @param {Standing} topology
 */
export function backlogDetails({ backlog, backlog_at_most: most, backlog_age_seconds: age }) {
  return [
    age !== null && backlog !== 0 && `${duration(age)} old`,
    most !== null && `at most ${figure(Math.round(most))} now`,
  ].filter(Boolean).join(", ");
}

/** @param {Decision} decision */
export function reasonPill({ reason, targets }) {
  const quiet = ["steady", "confirming", "catching_up", "within_goal", "swapped", "warming_up", "restarting", "settling", "shrink_delay", "inactive"];
  return pill(reason.replaceAll("_", " "), targets.length > 0 ? "first" : quiet.includes(reason) ? "muted" : "warn");
}
