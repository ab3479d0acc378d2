import { Charts } from "./charts.js";
import { byID, card, html, table } from "./dom.js";
import { changes, duration, figure, secondsOf } from "./format.js";

/** @type {SimulationReport} */
const report = JSON.parse(byID("data").textContent ?? "");
const exactly = (/** @type {number} */ seconds) => duration(seconds, 4);
const elapsed = (/** @type {number} */ at) => exactly(at - report.start);

/** @type {[heading: string, cell: (score: Score) => string, classes: string][]} */
const scoreColumns = [
  ["Goal missed", (score) => exactly(score.violation_seconds), "number"],
  ["Restarts", (score) => String(score.restarts), "number"],
  ["Worker-hours", (score) => score.worker_hours.toFixed(1), "number"],
  ["Executor-hours", (score) => score.executor_hours.toFixed(1), "number"],
  ["Core-hours", (score) => score.core_hours.toFixed(1), "number wide"],
  ["Peak backlog", (score) => figure(score.peak_backlog), "number wide"],
];

/** Each topology, under each policy. */
const compared = (report.runs[0]?.topologies ?? []).map((_, i) => report.runs.flatMap(({ policy, topologies }) => (topologies[i] ? { ...topologies[i], policy } : [])));

/**
 * @param {SimulatedTopology & {policy: string}} topology
 * @param {SimulatedTopology[]} peers
 */
function column({ name, policy, past, restarts, violation_seconds: missed }, peers) {
  if (!past) {
    return false;
  }
  const charts = new Charts();
  const marks = past.decisions.map((d) => ({ at: secondsOf(d.at), text: `${changes(d.targets)}. ${d.text}` }));
  charts.show(past, { marks, label: elapsed, origin: report.start, warmUpEnd: report.start + report.warm_up_seconds }, 0, peers.flatMap((peer) => peer.past ?? []));
  return html("div", { class: "stack" }, html("h2", {}, `${name} under ${policy}`), html("p", {}, `Goal missed: ${exactly(missed)}`), ...charts.elements,
    html("details", { class: "card" }, html("summary", {}, `Restarts: ${restarts}`),
      marks.length < restarts && html("p", { class: "muted" }, `The first ${marks.length} are listed and marked.`),
      table(past.decisions, [["After", (d) => elapsed(secondsOf(d.at)), "short"], ["Why", (d) => d.text]])));
}

const warmUp = report.warm_up_seconds > 0 && ` The first ${exactly(report.warm_up_seconds)} are the warm-up, which is shaded: nothing in it is counted or marked.`;

byID("main").replaceChildren(
  html("h1", {}, report.title),
  html("p", { class: "muted" }, "All of this is simulated. Dotted lines mark restarts, and charts that stand side by side share their scale.", warmUp),
  card("Results", table(report.runs, [["Policy", (run) => run.policy], ...scoreColumns])),
  compared.length > 1 ? card("Each topology", table(compared.flat(), [["Topology", (t) => t.name], ["Policy", (t) => t.policy], ...scoreColumns])) : "",
  ...compared.filter(([first]) => first?.past).map((peers) => html("div", { class: "columns abreast" }, ...peers.map((topology) => column(topology, peers)))),
  html("p", { class: "muted" }, report.omitted > 0 && `${report.omitted} more topologies count in the results, and have no charts.`),
);
