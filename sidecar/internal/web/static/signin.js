import { byID, fill } from "./dom.js";
import { Refusal, caller, causeOf, hasToken, identify, keepToken } from "./sidecar.js";

const dialog = /** @type {HTMLDialogElement} */ (byID("sign-in"));
const field = /** @type {HTMLInputElement} */ (dialog.querySelector("input"));

/** @param {string | null} token */
function switchTo(token) {
  keepToken(token);
  dialog.close();
  dispatchEvent(new Event("signed"));
}

/** @param {string} token */
async function faultOf(token) {
  try {
    await identify(token);
    return "";
  } catch (error) {
    const isWrong = !/^[!-~]+$/.test(token) || (error instanceof Refusal && error.status === 401);
    return isWrong ? "That is not one of this sidecar’s tokens." : `It cannot be checked: ${causeOf(error)}.`;
  }
}

export function askForToken() {
  dialog.showModal();
}

export function showCaller() {
  const tenant = caller();
  fill(byID("caller"), tenant !== undefined && `Signed in as ${tenant ? `tenant ${tenant}` : "the operator"}`);
  fill(byID("sign"), hasToken() ? "Sign out" : "Sign in");
}

export function offerSignIn() {
  byID("sign").addEventListener("click", () => (hasToken() ? switchTo(null) : askForToken()));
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
