import { html, pill } from "./dom.js";

/** @param {string} name */
export function topologyLink(name) {
  return html("a", { href: `#/topology?${new URLSearchParams({ name })}`, "data-key": name, title: name }, name);
}

/** @param {{goal_met: boolean | null, phase: string}} topology */
export function goalPill({ goal_met: met, phase }) {
  if (phase === "crash_loop") {
    return pill("✕ crash loop", "bad");
  }
  if (met === null) {
    return pill(phase === "running" ? "unknown" : phase.replace("_", " "));
  }
  return met ? pill("✓ met", "good") : pill("✕ missed", "bad");
}

/** @param {Decision} decision */
export function reasonPill({ reason, targets }) {
  const quiet = ["steady", "confirming", "catching_up", "warming_up", "restarting", "settling", "shrink_delay", "inactive"];
  return pill(reason.replaceAll("_", " "), targets.length > 0 ? "first" : quiet.includes(reason) ? "muted" : "warn");
}
