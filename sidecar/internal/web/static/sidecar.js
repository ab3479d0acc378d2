import { agrees } from "./confirm.js";
import { byID } from "./dom.js";

const tokenKey = "weir-token";
let toastTimer = 0;

/** An answer of the sidecar's that is no success. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function hasToken() {
  return sessionStorage.getItem(tokenKey) !== null;
}

/** @param {string | null} token */
export function keepToken(token) {
  if (token === null) {
    sessionStorage.removeItem(tokenKey);
  } else {
    sessionStorage.setItem(tokenKey, token);
  }
}

/**
 * @param {string} route under /v1
 * @param {object} [request] makes it a POST
 * @returns {Promise<any>}
 */
export async function ask(route, request, token = sessionStorage.getItem(tokenKey)) {
  const response = await fetch(`v1/${route}`, {
    method: request ? "POST" : "GET",
    body: request && JSON.stringify(request),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(request ? 60_000 : 8000),
  });
  const answer = await response.json();
  if (response.status === 401 && token !== null && token === sessionStorage.getItem(tokenKey)) {
    keepToken(null);
    dispatchEvent(new Event("signed"));
  }
  if (!response.ok) {
    throw new Refusal(response.status, answer.error);
  }
  return answer;
}

/** @param {unknown} error */
export function causeOf(error) {
  return error instanceof Refusal ? error.message : "the sidecar does not answer";
}

/**
 * Sends a change, and says how it ended.
 * @param {string} route
 * @param {object} request
 * @param {string} success
 */
export async function change(route, request, success) {
  let [text, tone] = [success, "good"];
  try {
    let answer = await ask(route, request);
    if (answer.forceable && (await agrees("Force it?", [answer.text, "Forcing passes pauses, freezes, budgets and waits."]))) {
      answer = await ask(route, { ...request, force: true });
    }
    if (answer.sent === false || answer.warning) {
      [text, tone] = [answer.warning ?? answer.text, "warn"];
    }
  } catch (error) {
    [text, tone] = [error instanceof Refusal ? `Refused: ${error.message}` : "The sidecar did not answer, and may or may not have done it.", "bad"];
  }
  const toast = byID("toast");
  [toast.textContent, toast.className] = [text, tone];
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), tone === "good" ? 5000 : 15_000);
  dispatchEvent(new Event("changed"));
}
