import { agrees } from "./confirm.js";
import { byID } from "./dom.js";

const tokenKey = "weir-token";
let toastTimer = 0;
/** @type {{token: string, tenant: string} | undefined} whose token was last checked */
let holder;
let withdrawn = false;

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

/** Returns the name of the tenant that is signed in, "" for the operator, and undefined for nobody known. */
export function caller() {
  return holder?.token === sessionStorage.getItem(tokenKey) ? holder.tenant : undefined;
}

export function isOperator() {
  return caller() === "";
}

export function wasTokenWithdrawn() {
  return withdrawn;
}

/** Asks whose a token is. Reads may need none, so only this tells that one was withdrawn. */
export async function identify(token = sessionStorage.getItem(tokenKey)) {
  if (token !== null) {
    holder = { token, tenant: (await ask("caller", undefined, token)).tenant };
  }
}

/** @param {string | null} token */
export function keepToken(token) {
  withdrawn = false;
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
    signal: AbortSignal.timeout(request ? 60_000 : 20_000),
  });
  const answer = await response.json();
  if (response.status === 401 && token !== null && token === sessionStorage.getItem(tokenKey)) {
    keepToken(null);
    withdrawn = true;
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
 * @param {string} text
 * @param {"good" | "warn" | "bad"} tone
 */
export function tell(text, tone) {
  const toast = byID("toast");
  [toast.textContent, toast.className] = [text, tone];
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), tone === "good" ? 5000 : 15_000);
}

/**
 * Sends a change, says how it ended, and returns whether it was made.
 * @param {string} route
 * @param {object} request
 * @param {string} success
 */
export async function change(route, request, success) {
  try {
    let answer = await ask(route, request);
    if (answer.forceable && (await agrees("Force it?", [answer.text, "Forcing passes pauses, freezes, budgets and waits."]))) {
      answer = await ask(route, { ...request, force: true });
    }
    if (answer.sent === false || answer.warning) {
      tell(answer.warning ?? answer.text, "warn");
    } else {
      tell([success, ...(answer.notes ?? [])].join(" "), "good");
    }
    return answer.sent !== false;
  } catch (error) {
    tell(error instanceof Refusal ? `Refused: ${error.message}` : "The sidecar did not answer, and may or may not have done it.", "bad");
    return false;
  } finally {
    dispatchEvent(new Event("changed"));
  }
}
