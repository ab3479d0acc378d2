import { agrees, restartWarnings } from "./confirm.js";
import { button, card, html, pill, table } from "./dom.js";
import { changes, moment, optionList, secondsOf } from "./format.js";
import { reasonPill } from "./labels.js";
import { change, hasToken, isOperator } from "./sidecar.js";

/** @param {Decision} decision */
function when(decision) {
  return moment(secondsOf(decision.at));
}

/** @param {PolicyDetail} setup */
function optionsOf({ options, defaults }) {
  const [given, rest] = [optionList(options), optionList(defaults)];
  return [
    given !== "" && html("p", { "data-key": "options" }, `Options: ${given}`),
    rest !== "" && html("details", { class: "muted", "data-key": "defaults" }, html("summary", {}, given ? "Other options, at their defaults" : "Options, at their defaults"), html("p", {}, rest)),
  ];
}

/**
 * @param {Shadow} shadow
 * @param {Difference[]} differences
 */
function comparison({ disagreed, compared }, differences) {
  const count = `It has differed in ${disagreed} of ${compared} cycles.`;
  const proposal = (/** @type {Decision} */ decision) => html("span", {}, html("b", {}, changes(decision.targets) || "No change"), `. ${decision.text}`);
  if (differences.length === 0) {
    return html("p", { class: "muted" }, count);
  }
  return html("details", { "data-key": "differences" }, html("summary", {}, count), table(differences.toReversed(), [
    ["From", (difference) => html("span", {}, when(difference.shadow), html("small", { class: "muted" }, `cycles: ${difference.cycles}`)), "short"],
    ["The shadow", (difference) => proposal(difference.shadow), "name"],
    ["The policy", (difference) => proposal(difference.policy), "name"],
  ]));
}

/**
 * @param {string} name
 * @param {Detail} detail
 * @param {Decision | null} decision
 */
function approval(name, detail, decision) {
  const targets = decision?.targets ?? [];
  if (detail.topology.mode !== "advise" || !targets.some(({ knob }) => detail.knobs[knob]?.approvable)) {
    return false;
  }
  if (!isOperator()) {
    return html("p", { class: "muted" }, hasToken() ? "Only the operator can approve it." : "Sign in to approve it.");
  }
  const approve = async () => {
    if (await agrees(`Change ${name}?`, [`${changes(targets)}.`, ...restartWarnings(detail, targets)])) {
      await change("approve", { topology: name, targets }, "The change was sent.");
    }
  };
  return html("div", {}, button("Approve this change", approve, { class: "primary" }));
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
 * @param {string} name
 * @param {Detail} detail
 */
export function policyCards(name, detail) {
  const { topology, policies } = detail;
  const { policy, mode, decision, also, hosts, shadows } = topology;
  if (mode === "watch") {
    return [card("No policy", html("p", { class: "muted" }, "No entry of the configuration matches it, so it is only watched."))];
  }

  /**
   * @param {string} title
   * @param {Element} role
   * @param {Decision | null} latest
   * @param {import("./dom.js").Child[]} rest
   */
  const policyCard = (title, role, latest, ...rest) => html("section", { class: "card", "data-key": `policy ${title}` },
    html("div", { class: "heading" }, html("h2", {}, title), role, latest && reasonPill(latest)),
    ...(policies[title] ? optionsOf(policies[title]) : []),
    latest && latest.targets.length > 0 && html("p", {}, html("b", {}, changes(latest.targets))),
    html("p", {}, latest?.text), ...rest);
  const remove = (/** @type {Shadow} */ shadow) => () => change("policies/shadow", { topology: name, policy: shadow.policy, remove: true }, "The shadow is gone.");

  return [
    policyCard(policy, pill(mode === "apply" ? "applies" : "advises", "good"), decision, approval(name, detail, decision)),
    ...(also ?? []).map((other) => policyCard(other.policy, pill(other.knobs.join(", ")), other.decision, approval(name, detail, other.decision))),
    ...hostsCard(hosts ?? []),
    ...shadows.map((shadow) => policyCard(shadow.policy, pill("shadow"), shadow,
      comparison(shadow, policies[shadow.policy]?.differences ?? []),
      hasToken() && html("div", {}, button("Remove", remove(shadow))))),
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
