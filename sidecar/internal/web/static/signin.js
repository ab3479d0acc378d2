import { byID } from "./dom.js";
import { Refusal, ask, causeOf, hasToken, keepToken } from "./sidecar.js";

const dialog = /** @type {HTMLDialogElement} */ (byID("sign-in"));
const field = /** @type {HTMLInputElement} */ (dialog.querySelector("input"));

/** @param {string | null} token */
function switchTo(token) {
  keepToken(token);
  dialog.close();
  dispatchEvent(new Event("signed"));
}

/**
 * Reads may need no token, so this tries a change that asks for nothing: only a token gets as far as that fault.
 * @param {string} token
 */
async function faultOf(token) {
  try {
    await ask("scale", { "": true }, token);
  } catch (error) {
    if (!/^[!-~]+$/.test(token) || (error instanceof Refusal && error.status === 401)) {
      return "That is not one of this sidecar’s tokens.";
    } else if (!(error instanceof Refusal && error.status === 400)) {
      return `It cannot be checked: ${causeOf(error)}.`;
    }
  }
  return "";
}

export function offerSignIn() {
  byID("sign").addEventListener("click", () => (hasToken() ? switchTo(null) : dialog.showModal()));
  byID("sign-in-cancel").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => {
    field.value = byID("sign-in-error").textContent = "";
  });
  dialog.addEventListener("submit", async (event) => {
    event.preventDefault();
    const token = field.value.trim();
    const fault = await faultOf(token);
    byID("sign-in-error").textContent = fault;
    if (!fault) {
      switchTo(token);
    }
  });
}
