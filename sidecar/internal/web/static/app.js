import { byID, fill, html } from "./dom.js";
import { ago, doubt, isStale, noteAnswer, noteFailure } from "./freshness.js";
import { nodesPage } from "./nodes.js";
import { overviewPage } from "./overview.js";
import { identify, wasTokenWithdrawn } from "./sidecar.js";
import { offerSignIn, showCaller } from "./signin.js";
import { topologyPage } from "./topology.js";
import { tuningPage } from "./tuning.js";

/** @type {Page} */
let page;
/** @type {Freshness | undefined} the page's last answer */
let shown;
let [timer, turn] = [0, 0];

function pageFor(/** @type {string} */ hash) {
  const name = new URLSearchParams(hash.split("?")[1]).get("name");
  if (hash.startsWith("#/topology?") && name !== null) {
    return topologyPage(name);
  }
  return (new Map([["#/nodes", nodesPage], ["#/tuning", tuningPage]]).get(hash) ?? overviewPage)();
}

function open() {
  [page, shown] = [pageFor(location.hash), undefined];
  noteAnswer(undefined);
  document.title = `${page.title} · Weir`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === page.section ? "page" : null;
  }
  showState();
  byID("main").replaceChildren(html("p", { class: "muted" }, "Loading…"));
  void refresh();
}

async function refresh() {
  const own = ++turn;
  clearTimeout(timer);
  const [loaded] = await Promise.allSettled([page.load(), identify()]);
  if (own !== turn) {
    return;
  }
  if (!shown) {
    byID("main").replaceChildren(...(loaded.status === "fulfilled" ? page.elements : []));
  }
  if (loaded.status === "fulfilled") {
    shown = loaded.value;
    noteAnswer(shown);
  } else {
    noteFailure(loaded.reason);
  }
  if (!document.hidden) {
    timer = setTimeout(refresh, 1000 * Math.min(Math.max((shown?.interval_seconds ?? 0) / 2, 1), 5));
  }
  draw();
}

function draw() {
  showState();
  if (shown) {
    page.show(shown);
  }
}

function showState() {
  const banner = (/** @type {string} */ tone, /** @type {string} */ text) => text !== "" && html("p", { class: tone }, text);
  showCaller();
  document.body.classList.toggle("stale", isStale());
  fill(byID("age"), shown && (shown.read_at ? `Read ${ago(shown.read_at)}` : "No readings"));
  fill(byID("banners"),
    wasTokenWithdrawn() && banner("warn", "The sidecar no longer takes your token, so you were signed out."),
    banner("bad", doubt()),
    Boolean(shown?.journal_error) && banner("bad", `Nothing is changed: ${shown?.journal_error}.`),
    shown?.paused_all && banner("warn", "Weir is paused, and changes nothing."),
    ...(shown?.warnings ?? []).map((warning) => banner("warn", warning)));
}

/**
 * By the second click of two, another button may be under the pointer. Those that sort are harmless.
 * @param {MouseEvent} event
 */
function dropSecondClick(event) {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button:not(th button)")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("hashchange", () => {
  // On another topology's page, "Paused." or an open question would mislead.
  byID("toast").replaceChildren();
  /** @type {HTMLDialogElement} */ (byID("confirm")).close();
  open();
  byID("main").focus({ preventScroll: true });
});
addEventListener("signed", open);
addEventListener("changed", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("click", dropSecondClick, { capture: true });
// While no answer comes, the figures grow older and their verdicts go.
setInterval(() => (isStale() ? draw() : showState()), 1000);
offerSignIn();
open();
