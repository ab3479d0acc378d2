import { byID, fill, html } from "./dom.js";

/**
 * @param {Detail} detail
 * @param {Target[]} targets none if they are not known
 */
export function restartWarnings({ topology, knobs }, targets) {
  if (targets.length > 0 && !targets.some(({ knob }) => knobs[knob]?.restarts)) {
    return ["That restarts nothing."];
  }
  return ["That restarts workers.", ...topology.restart_loses.map((loss) => `It would lose ${loss}.`)];
}

/**
 * Holds a change still while it is read, as the page behind it moves on.
 * @param {string} title
 * @param {string[]} lines
 * @returns {Promise<boolean>}
 */
export function agrees(title, lines) {
  const dialog = /** @type {HTMLDialogElement} */ (byID("confirm"));
  byID("confirm-title").textContent = title;
  fill(byID("confirm-text"), ...lines.map((line) => html("p", {}, line)));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => dialog.addEventListener("close", () => answer(dialog.returnValue === "yes"), { once: true }));
}
