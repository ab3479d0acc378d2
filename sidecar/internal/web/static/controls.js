// A field shows the value in force until it is typed in, and then what was typed until that is sent.

import { agrees, restartWarnings } from "./confirm.js";
import { button, card, fill, html } from "./dom.js";
import { optionList } from "./format.js";
import { ask, change, isOperator, tell } from "./sidecar.js";

/** @typedef {(field: string) => string} Typed */

/**
 * @param {string} key
 * @param {(typed: Typed, pressed: string) => Promise<boolean>} send gets the value of the button, and returns whether it succeeded
 * @param {import("./dom.js").Child[]} children
 */
function form(key, send, ...children) {
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const element = /** @type {HTMLFormElement} */ (event.target);
    const data = new FormData(element, /** @type {SubmitEvent} */ (event).submitter);
    const typed = (/** @type {string} */ name) => String(data.get(name) ?? "").trim();
    if (await send(typed, typed("pressed"))) {
      element.reset();
    }
  };
  return html("form", { class: "buttons", "data-key": key, submit }, ...children);
}

/**
 * Numbers are typed as text too, as a browser's field for them drops the keys that it does not expect.
 * @param {string} label
 * @param {string} name
 * @param {string} value
 * @param {string} placeholder
 */
function field(label, name, value, placeholder) {
  return html("label", { "data-key": name }, label, html("input", { name, value, placeholder, autocomplete: "off" }));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {[value: string, text: string][]} options
 * @param {string} [selected]
 */
function choice(label, name, options, selected) {
  return html("label", {}, label, html("select", { name },
    ...options.map(([value, text]) => html("option", { value, selected: value === selected, "data-key": value }, text))));
}

/** @param {string} fault */
function refuse(fault) {
  tell(`Not sent: ${fault}`, "bad");
  return false;
}

/**
 * @param {string} topology
 * @param {PreviousPolicy} previous
 */
async function rollBack(topology, { name, sha256, options }) {
  const file = sha256 ? ` (file ${sha256.slice(0, 12)})` : "";
  if (await agrees(`Roll back ${topology}?`, [`Its policy becomes ${name}${file}, with ${optionList(options) || "its default options"}.`])) {
    await change("policies/rollback", { topology }, "The policy is rolled back.");
  }
}

/**
 * @param {string} topology
 * @param {Detail} detail
 * @param {string[]} usable
 */
function policyForm(topology, { topology: { policy: present }, previous }, usable) {
  /** @type {(typed: Typed, pressed: string) => Promise<boolean>} */
  const send = (typed, pressed) => {
    const policy = typed("policy");
    return change(`policies/${pressed}`, { topology, policy }, pressed === "set" ? `The policy is now ${policy}.` : `${policy} now runs as a shadow.`);
  };
  const names = [...new Set([...usable, present])].sort();
  return form("policy", send, choice("Policy", "policy", names.map((name) => [name, name]), present),
    html("button", { name: "pressed", value: "set" }, "Swap"),
    html("button", { name: "pressed", value: "shadow" }, "Add as shadow"),
    previous && button("Roll back", () => rollBack(topology, previous)));
}

/**
 * @param {string} topology
 * @param {Detail} detail
 */
function goalForm(topology, { goal, goal_chosen: chosen }) {
  const bounds = Object.fromEntries(Object.entries(goal.latency ?? {}).map(([percentile, bound]) => [percentile.toLowerCase(), bound]));
  const percentiles = Object.keys({ p50: "", p99: "", ...bounds }).sort();
  const send = async (/** @type {Typed} */ typed) => {
    const rate = typed("throughput");
    if (rate !== "" && !(/^\d{1,12}(\.\d+)?$/.test(rate) && Number(rate) > 0)) {
      return refuse(`“${rate}” is not a throughput. Write a plain number above 0, such as 5000 or 1.5, or leave it empty.`);
    }
    if (/^[1-9]\d{0,2}\.\d{3}$/.test(rate)) {
      return refuse(`“${rate}” may mean ${rate.replace(".", "")} or ${Number(rate)}. Write a plain number, with no mark between thousands.`);
    }
    const latency = Object.fromEntries(percentiles.filter(typed).map((percentile) => [percentile, typed(percentile)]));
    return change("goal", { topology, goal: { throughput: Number(rate), latency, backlog_age: typed("backlog_age") } }, "The goal is changed.");
  };
  return form("goal", send,
    field("Tuples a second", "throughput", String(goal.throughput ?? ""), "none"),
    ...percentiles.map((percentile) => field(`${percentile} latency`, percentile, bounds[percentile] ?? "", "e.g. 250ms")),
    field("Backlog age", "backlog_age", goal.backlog_age ?? "", "e.g. 60s"),
    html("button", {}, "Set goal"),
    chosen && button("Reset", () => change("goal", { topology }, "The goal is the configuration’s again."), { type: "reset" }));
}

/**
 * @param {string} topology
 * @param {Detail} shown
 */
function sizeForm(topology, shown) {
  const send = async (/** @type {Typed} */ typed) => {
    // No component has an empty name, so that stands for the workers.
    const [component, size] = [typed("subject"), typed("size")];
    if (!/^[1-9]\d{0,8}$/.test(size)) {
      return refuse(`“${size}” is not a size. Write a whole number above 0.`);
    }
    const request = component ? { topology, executors: { [component]: Number(size) } } : { topology, workers: Number(size) };
    // Only the sidecar knows which knob that takes. If it refuses, the request itself will say why.
    const plan = await ask("scale", { ...request, dry_run: true, force: isOperator() }).catch(() => ({ targets: [] }));
    const agreed = await agrees(`Resize ${topology}?`, [`${component || "workers"} → ${size}.`, ...restartWarnings(shown, plan.targets)]);
    return agreed && change("scale", request, "The resize was sent.");
  };
  const names = shown.topology.components.filter((component) => component.role !== "system").map((component) => component.name);
  return form("size", send, choice("Size of", "subject", [...names, ""].map((name) => [name, name || "workers"])), field("To", "size", "", ""), html("button", {}, "Resize"));
}

async function usablePolicies() {
  /** @type {{policies: {name: string, health: string}[]}} */
  const { policies } = await ask("policies");
  // A tuner takes a search space and a budget of trials, which "weir tune" gives it.
  return policies.filter((p) => p.health !== "unusable" && !p.name.startsWith("tune-")).map((p) => p.name);
}

/**
 * The changes that take a token.
 * @param {string} topology
 */
export function controls(topology) {
  const forms = html("div", { class: "columns" });
  const element = card("Change", forms);
  /** @type {Detail} */
  let latest;
  /** @type {string[]} */
  let usable = [];
  /** @type {Promise<void> | undefined} */
  let listing;

  function draw() {
    const { mode } = latest.topology;
    element.hidden = mode === "watch";
    fill(forms, policyForm(topology, latest, usable), goalForm(topology, latest), mode === "apply" && sizeForm(topology, latest));
  }

  async function list() {
    try {
      usable = await usablePolicies();
      draw();
    } catch {
      // The next refresh asks again.
      listing = undefined;
    }
  }

  return {
    element,
    /** @param {Detail} detail */
    show(detail) {
      latest = detail;
      listing ??= list();
      draw();
    },
  };
}
