import { byID, fill, html } from "./dom.js";
import { duration, secondsOf } from "./format.js";
import { nodesPage } from "./nodes.js";
import { overviewPage } from "./overview.js";
import { Refusal, causeOf, hasToken } from "./sidecar.js";
import { offerSignIn } from "./signin.js";
import { topologyPage } from "./topology.js";
import { tuningPage } from "./tuning.js";

/** @type {Page} */
let page;
/** @type {Freshness | undefined} the last answer, which came at `answered` on the page's own clock */
let fresh;
let answered = 0;
/** @type {unknown} why the last request failed, if it did */
let failure;
let [timer, turn] = [0, 0];

function pageFor(/** @type {string} */ hash) {
  const name = new URLSearchParams(hash.split("?")[1]).get("name");
  if (hash.startsWith("#/topology?") && name !== null) {
    return topologyPage(name);
  }
  return (new Map([["#/nodes", nodesPage], ["#/tuning", tuningPage]]).get(hash) ?? overviewPage)();
}

function open() {
  [page, fresh, failure] = [pageFor(location.hash), undefined, undefined];
  document.title = `${page.title} · Weir`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === page.section ? "page" : null;
  }
  byID("sign").textContent = hasToken() ? "Sign out" : "Sign in";
  byID("main").replaceChildren(html("p", { class: "muted" }, "Loading…"));
  void refresh();
}

async function refresh() {
  const own = ++turn;
  clearTimeout(timer);
  try {
    const answer = await page.load();
    if (own !== turn) {
      return;
    }
    page.show(answer);
    if (!fresh) {
      byID("main").replaceChildren(...page.elements);
    }
    [fresh, answered, failure] = [answer, performance.now(), undefined];
  } catch (error) {
    if (own !== turn) {
      return;
    }
    failure = error;
    if (!fresh) {
      byID("main").replaceChildren();
    }
  }
  showState();
  if (!document.hidden) {
    timer = setTimeout(refresh, 1000 * Math.min(Math.max((fresh?.interval_seconds ?? 0) / 2, 1), 5));
  }
}

/** The age goes by the sidecar's clock, as the browser's may be wrong. */
function showState() {
  const age = fresh?.taken_at ? secondsOf(fresh.now) - secondsOf(fresh.taken_at) + (performance.now() - answered) / 1000 : undefined;
  const late = age !== undefined && age > 3 * (fresh?.interval_seconds ?? 0) + 5;
  const cause = failure ? causeOf(failure) : fresh?.engine_error && `the cluster cannot be read: ${fresh.engine_error}`;
  const banner = (/** @type {string} */ tone, /** @type {string} */ text) => html("p", { class: tone }, text);
  const sentence = (/** @type {string} */ text) => text.replace(/[^.?]$/, "$&.");
  let trouble = "";
  if (failure instanceof Refusal && failure.status === 401) {
    trouble = "This sidecar shows nothing without a token. Sign in.";
  } else if (age !== undefined && (late || cause)) {
    trouble = sentence(`These figures are stale: ${cause || "the sidecar has not finished a cycle since"}`);
  } else if (cause) {
    trouble = sentence(`There is nothing to show: ${cause}`);
  }
  document.body.classList.toggle("stale", trouble !== "");
  byID("age").textContent = age === undefined ? "" : `Read ${duration(age)} ago`;
  fill(byID("banners"),
    trouble !== "" && banner("bad", trouble),
    Boolean(fresh?.journal_error) && banner("bad", `Nothing is changed: ${fresh?.journal_error}.`),
    fresh?.paused_all && banner("warn", "Weir is paused, and changes nothing."),
    ...(fresh?.warnings ?? []).map((warning) => banner("warn", warning)));
}

addEventListener("hashchange", () => {
  // On another topology's page, "Paused." would mislead.
  byID("toast").replaceChildren();
  open();
  byID("main").focus({ preventScroll: true });
});
addEventListener("signed", open);
addEventListener("changed", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
setInterval(showState, 1000);
offerSignIn();
open();
