import { byID, fill, html } from "./dom.js";

/** @param {Topology} topology */
export function restartWarnings({ restart_loses: losses }) {
  return ["That restarts workers.", ...losses.map((loss) => `It would lose ${loss}.`)];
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
