import { fill, html, pill, table } from "./dom.js";
import { byName, figure, moment, secondsOf } from "./format.js";
import { topologyLink } from "./labels.js";
import { ask } from "./sidecar.js";

/** @param {Trial} trial */
function describeSettings({ settings }) {
  return Object.entries(settings).map(([name, value]) => `${name.replace(/^executors\./, "")}\u00a0${value ?? "none"}`).join(", ");
}

/** @param {Trial} trial */
function describeRemark({ purpose, failure, remark }) {
  return [purpose !== "search" && `The ${purpose}.`, failure, remark].filter(Boolean).join(" ");
}

/** @param {TuningRun} run */
function trialTable({ trials = [], percentile }) {
  return table(trials.map((trial, i) => ({ ...trial, number: i + 1 })), [
    ["Trial", (trial) => String(trial.number), "number wide"],
    ["Settings", describeSettings],
    ["Result", (trial) => html("div", {}, trial.winner ? pill(trial.result, "good") : trial.result, html("div", { class: "muted" }, describeRemark(trial)))],
    [`p${percentile}`, (trial) => figure(trial.failure ? null : trial.latency, " ms"), "number"],
    ["Throughput", (trial) => figure(trial.failure ? null : trial.throughput, "/s"), "number wide"],
  ]);
}

/**
 * Shows a run as the sidecar has judged it.
 * @param {TuningRun} run
 * @param {import("./dom.js").Child} title
 * @param {boolean} open whether its trials show at first
 */
export function runCard(run, title = "Tuning", open = true) {
  const troubled = Boolean(run.problem) || run.stage === "paused";
  const count = run.trials?.length ?? 0;
  return html("section", { class: "card run", "data-key": `${run.topology} ${run.policy}` },
    html("div", { class: "heading" }, html("h2", {}, title), pill(run.policy), pill(run.stage, troubled ? "warn" : "first"),
      run.in_force !== null && (run.in_force ? pill("winner in force", "good") : pill("winner not in force")),
      run.last_trial !== null && html("span", { class: "muted" }, `Last trial ${moment(secondsOf(run.last_trial))}`)),
    html("p", { class: troubled && "warn" }, run.state),
    html("p", {}, run.summary),
    ...run.notes.map((note) => html("p", { class: "muted" }, note)),
    count > 0 && html("details", { open }, html("summary", {}, `Trials and repeats: ${count}. The budget is ${run.budget} trials`), trialTable(run)));
}

/** @returns {Page} */
export function tuningPage() {
  const list = html("div", { class: "stack" });
  return {
    title: "Tuning",
    section: "#/tuning",
    elements: [html("h1", {}, "Tuning"), list],
    load: () => ask("tuning"),
    show(/** @type {Tuning} */ { runs }) {
      runs.sort((a, b) => byName(a.topology, b.topology));
      const isLatest = (/** @type {number} */ i) => runs[i - 1]?.topology !== runs[i]?.topology;
      fill(list,
        runs.length === 0 && html("p", { class: "card muted" }, "Nothing has been tuned. “weir tune TOPOLOGY” starts a run."),
        ...runs.map((run, i) => runCard(run, isLatest(i) ? topologyLink(run.topology) : `${run.topology}, earlier`, isLatest(i))));
    },
  };
}
