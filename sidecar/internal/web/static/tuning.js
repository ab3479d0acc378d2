import { fill, html, pill, table } from "./dom.js";
import { figure } from "./format.js";
import { topologyLink } from "./labels.js";
import { ask } from "./sidecar.js";

const mostRuns = 20;

/**
 * Returns the trials of a topology that is being tuned, or nothing.
 * @param {Topology} topology
 * @param {import("./dom.js").Child} title
 */
export function runCard({ policy, details }, title = "Tuning") {
  if (!policy.startsWith("tune-") || !details?.stage) {
    return false;
  }
  const { stage, problem, run } = /** @type {TuningProgress} */ (details);
  const trials = (run?.trials ?? []).map((trial, i) => ({ ...trial, number: i + 1, counts: !trial.failure && trial.throughput >= (run?.min_throughput ?? 0) }));
  const best = trials.filter((trial) => trial.counts).sort((a, b) => a.latency - b.latency)[0];
  return html("section", { class: "card" },
    html("div", { class: "heading" }, html("h2", {}, title), pill(policy), pill(stage, problem ? "warn" : "first")),
    problem && html("p", { class: "warn" }, problem),
    run && html("p", { class: "muted" }, `Up to ${run.budget} trials, for the least latency at ${figure(run.min_throughput, "/s")} or more.`),
    trials.length > 0 && table(trials, [
      ["Trial", (trial) => String(trial.number), "number"],
      ["Settings", (trial) => Object.entries(trial.values).map((pair) => pair.join("\u00a0").replace(/^executors\./, "")).join(", ")],
      ["Throughput", (trial) => figure(trial.failure ? null : trial.throughput, "/s"), "number"],
      ["Latency", (trial) => figure(trial.failure ? null : trial.latency, " ms"), "number"],
      ["Result", (trial) => (trial === best ? pill("lowest", "good") : (trial.failure ?? (trial.counts ? trial.purpose : "under the floor"))), "muted short"],
    ]));
}

/** @returns {Page} */
export function tuningPage() {
  const list = html("div", { class: "stack" });
  return {
    title: "Tuning",
    section: "#/tuning",
    elements: [html("h1", {}, "Tuning"), list],
    async load() {
      /** @type {Overview} */
      const overview = await ask("overview");
      const names = overview.topologies.filter((row) => row.policy.startsWith("tune-")).map((row) => row.name).slice(0, mostRuns);
      const runs = await Promise.all(names.map(async (name) => [name, await ask(`detail?${new URLSearchParams({ topology: name })}`)]));
      return { ...overview, runs };
    },
    show(/** @type {{runs: [string, Detail][]}} */ { runs }) {
      fill(list,
        runs.length === 0 && html("p", { class: "card muted" }, "Nothing is being tuned. “weir tune TOPOLOGY” starts a run."),
        ...runs.map(([name, { topology }]) => runCard(topology, topologyLink(name))));
    },
  };
}
