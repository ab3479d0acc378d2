// Pause keeps its place at the right edge and its meaning, whatever is paused. Resume appears to its left.

import { button, html } from "./dom.js";
import { change, hasToken, isOperator } from "./sidecar.js";
import { askForToken } from "./signin.js";

/** @param {import("./dom.js").Child[]} buttons */
function group(...buttons) {
  return html("div", { class: "buttons pauses" }, ...(hasToken() ? buttons : [button("Sign in to pause", askForToken)]));
}

/**
 * @param {string} label
 * @param {object} request
 * @param {boolean} paused only dims it: a disabled button would lose the focus, and the page may be out of date
 */
function pauseButton(label, request, paused) {
  return button(label, () => change("pause", request, "Paused."), { class: paused && "spent" });
}

/** @param {Freshness} answer */
function resumeAll({ paused_all: paused }) {
  return paused && isOperator() && button("Resume all", () => change("resume", {}, "Resumed."));
}

/** @param {Overview} overview */
export function pauseOfAll(overview) {
  return group(resumeAll(overview), isOperator() && pauseButton("Pause all", {}, overview.paused_all));
}

/**
 * @param {string} topology
 * @param {Detail} detail
 */
export function pauseOfOne(topology, detail) {
  const resume = detail.resumable && button("Resume", () => change("resume", { topology }, "Resumed."));
  return group(resumeAll(detail), resume, pauseButton("Pause", { topology }, detail.resumable));
}
