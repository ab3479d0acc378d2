import { agrees } from "./confirm.js";
import { card, html, pill, table } from "./dom.js";
import { changes, moment, secondsOf } from "./format.js";
import { reasonPill } from "./labels.js";
import { change, hasToken } from "./sidecar.js";

/**
 * @param {string} title
 * @param {import("./dom.js").Child} role
 * @param {Decision | null} decision
 * @param {import("./dom.js").Child[]} rest
 */
function voice(title, role, decision, ...rest) {
  return html("section", { class: "card" },
    html("div", { class: "heading" }, html("h2", {}, title), role, decision && reasonPill(decision)),
    decision && decision.targets.length > 0 && html("p", {}, html("b", {}, changes(decision.targets))),
    html("p", {}, decision?.text), ...rest);
}

/**
 * @param {string} label
 * @param {() => void} click
 * @param {string} key must differ whenever what it does differs
 */
function button(label, click, key, classes = "") {
  return hasToken() && html("div", {}, html("button", { type: "button", class: classes, click, "data-key": key }, label));
}

/**
 * @param {string} topology
 * @param {Decision | null} decision
 * @param {string[]} losses
 */
function approval(topology, decision, losses) {
  const targets = decision?.targets ?? [];
  if (!targets.some(restarts)) {
    return false;
  }
  const approve = async () => {
    if (await agrees(`Change ${topology}?`, [`${changes(targets)}.`, "That restarts workers.", ...losses.map((loss) => `It would lose ${loss}.`)])) {
      await change("approve", { topology, targets }, "The change was sent.");
    }
  };
  return button("Approve this change", approve, JSON.stringify(targets), "primary") || html("p", { class: "muted" }, "Sign in to approve it.");
}

/** @param {Target} target */
export function restarts({ knob }) {
  return ["executors", "workers", "restart"].includes(knob);
}

/**
 * What policies of node scope have decided.
 * @param {Host[]} hosts
 */
function hostsCard(hosts) {
  const rows = hosts.flatMap(({ sidecar, decision, also }) =>
    [decision, ...(also ?? []).map((other) => other.decision)].flatMap((one) => (one ? [{ sidecar, ...one }] : [])));
  return rows.length === 0 ? [] : [card("On each host", table(rows, [
    ["Sidecar", (row) => row.sidecar, "short"],
    ["Why", (row) => html("span", {}, reasonPill(row), row.targets.length > 0 && html("b", {}, ` ${changes(row.targets)}.`), ` ${row.text}`)],
  ]))];
}

/**
 * The policy, those that share its knobs, and its shadows.
 * @param {string} topology
 * @param {Topology} shown
 */
export function policyCards(topology, { policy, mode, decision, also, hosts, shadows, restart_loses: losses }) {
  if (mode === "watch") {
    return [card("No policy", html("p", { class: "muted" }, "No entry of the configuration matches it, so it is only watched."))];
  }
  const offer = (/** @type {Decision | null} */ advice) => mode === "advise" && approval(topology, advice, losses);
  return [
    voice(policy, pill(mode === "apply" ? "applies" : "advises", "good"), decision, offer(decision)),
    ...(also ?? []).map((other) => voice(other.policy, pill(other.knobs.join(", ")), other.decision, offer(other.decision))),
    ...hostsCard(hosts ?? []),
    ...shadows.map((shadow) => voice(shadow.policy, pill("shadow"), shadow,
      html("p", { class: "muted" }, `It has differed in ${shadow.disagreed} of ${shadow.compared} cycles.`),
      button("Remove", () => change("policies/shadow", { topology, policy: shadow.policy, remove: true }, "The shadow is gone."), `remove ${shadow.policy}`))),
  ];
}

/** @param {Action} action */
function outcome({ result, outcome: text, verdict, verdict_text: judged }) {
  const fine = !verdict || ["helped", "kept", "unjudged"].includes(verdict);
  const tone = result === "failed" ? "bad" : result === "pending" ? "first" : fine ? "good" : "warn";
  return html("span", {}, pill((verdict ?? result).replaceAll("_", " "), tone), html("span", { class: "muted" }, ` ${text} ${judged ?? ""}`));
}

/** @param {Detail} detail */
export function historyCards({ topology: { actions }, past }) {
  const when = (/** @type {Decision} */ decision) => moment(secondsOf(decision.at));
  return [
    card("Actions", actions.length === 0 ? html("p", { class: "muted" }, "Nothing has been restarted.") : table(actions.toReversed(), [
      ["At", when, "short"],
      ["Change", (action) => html("div", { class: "stack" },
        html("p", {}, html("b", {}, changes(action.targets)), html("span", { class: "muted" }, ` by ${action.policy ?? action.by}`)), html("p", {}, action.text), outcome(action))],
    ])),
    past.decisions.length > 0 && card("Decisions", table(past.decisions.toReversed().slice(0, 12), [
      ["At", when, "short"], ["Why", (decision) => html("span", {}, reasonPill(decision), ` ${decision.text}`)],
    ])),
  ];
}
