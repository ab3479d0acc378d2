import { agrees } from "./confirm.js";
import { card, fill, html } from "./dom.js";
import { ask, change } from "./sidecar.js";

/**
 * @param {() => Promise<void>} send
 * @param {import("./dom.js").Child[]} children
 */
function form(send, ...children) {
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    void send();
  };
  return html("form", { class: "buttons", submit }, ...children);
}

/** @param {string} topology */
function policyForm(topology) {
  const choice = html("select", { name: "policy" });
  const request = () => ({ topology, policy: choice.value });
  return {
    element: form(() => change("policies/set", request(), `The policy is now ${choice.value}.`),
      html("label", {}, "Policy", choice),
      html("button", {}, "Swap"),
      html("button", { type: "button", click: () => change("policies/shadow", request(), `${choice.value} now runs as a shadow.`) }, "Add as shadow")),
    /** @param {string} present */
    async offer(present) {
      /** @type {{policies: {name: string, summary: string, health: string}[]}} */
      const { policies } = await ask("policies");
      // A tuner takes a search space and a budget of trials, which "weir tune" gives it.
      const names = new Set(policies.filter((p) => p.health !== "unusable" && !p.name.startsWith("tune-")).map((p) => p.name));
      fill(choice, ...[...names.add(present)].sort().map((name) => html("option", { value: name }, name)));
      choice.value = present;
    },
  };
}

/** @param {string} topology */
function goalForm(topology) {
  const throughput = html("input", { name: "throughput", type: "number", min: 0, step: "any", placeholder: "none" });
  const [latency, age] = [html("input", { name: "p99", placeholder: "e.g. 250ms" }), html("input", { name: "backlog_age", placeholder: "e.g. 60s" })];
  /** @type {Goal} */
  let shown = {};
  const send = () => {
    // Bounds on other percentiles stay.
    const bounds = Object.entries({ ...shown.latency, p99: latency.value.trim() }).filter(([, bound]) => bound);
    const goal = { throughput: Number(throughput.value), latency: Object.fromEntries(bounds), backlog_age: age.value.trim() };
    return change("goal", { topology, goal }, "The goal is changed.");
  };
  const reset = html("button", { type: "button", click: () => change("goal", { topology }, "The goal is the configuration’s again.") }, "Reset");
  return {
    element: form(send, html("label", {}, "Tuples a second", throughput), html("label", {}, "p99 latency", latency), html("label", {}, "Backlog age", age), html("button", {}, "Set goal"), reset),
    /** @param {Detail} detail */
    show({ goal, goal_chosen: chosen }) {
      reset.hidden = !chosen;
      // What is being typed stays, unless the goal itself changes.
      if (JSON.stringify(goal) !== JSON.stringify(shown)) {
        [shown, throughput.value, latency.value, age.value] = [goal, String(goal.throughput ?? ""), goal.latency?.p99 ?? "", goal.backlog_age ?? ""];
      }
    },
  };
}

/** @param {string} topology */
function sizeForm(topology) {
  const subject = html("select", { name: "subject" });
  const size = html("input", { name: "size", type: "number", min: 1, step: 1, required: "" });
  /** @type {string[]} */
  let losses = [];
  let listed = "";
  const send = async () => {
    // No component has an empty name, so that stands for the workers.
    const [component, count] = [subject.value, Number(size.value)];
    const lines = [`${component || "workers"} → ${count}.`, "That restarts workers.", ...losses.map((loss) => `It would lose ${loss}.`)];
    if (await agrees(`Resize ${topology}?`, lines)) {
      await change("scale", component ? { topology, executors: { [component]: count } } : { topology, workers: count }, "The resize was sent.");
    }
  };
  return {
    element: form(send, html("label", {}, "Size of", subject), html("label", {}, "To", size), html("button", {}, "Resize")),
    /** @param {Topology} shown */
    show({ components, restart_loses: loses }) {
      const names = components.filter((c) => c.role !== "system").map((c) => c.name);
      losses = loses;
      if (JSON.stringify(names) !== listed) {
        listed = JSON.stringify(names);
        fill(subject, ...names.map((name) => html("option", { value: name }, name)), html("option", { value: "" }, "workers"));
      }
    },
  };
}

/**
 * The changes that take a token.
 * @param {string} topology
 */
export function controls(topology) {
  const [policy, goal, sizes] = [policyForm(topology), goalForm(topology), sizeForm(topology)];
  const element = card("Change", html("div", { class: "columns" }, policy.element, goal.element, sizes.element));
  /** @type {string | undefined} the policy in force when the choice was last set */
  let offered;
  return {
    element,
    /** @param {Detail} detail */
    show(detail) {
      element.hidden = detail.topology.mode === "watch";
      goal.show(detail);
      sizes.show(detail.topology);
      if (offered !== detail.topology.policy) {
        offered = detail.topology.policy;
        policy.offer(offered).catch(() => (offered = undefined));
      }
    },
  };
}
