import { Charts } from "./charts.js";
import { byID, card, html, table } from "./dom.js";
import { changes, duration, figure, secondsOf } from "./format.js";

/** @type {SimulationReport} */
const report = JSON.parse(byID("data").textContent ?? "");
const elapsed = (/** @type {number} */ at) => duration(at - report.start);

/**
 * @param {string} name
 * @param {SimulatedRun} run
 */
function column(name, run) {
  const past = /** @type {Timeline} */ (run.topologies[name]);
  const charts = new Charts();
  const marks = past.decisions.map((d) => ({ at: secondsOf(d.at), text: `${changes(d.targets)}. ${d.text}` }));
  charts.show(past, { marks, label: elapsed, origin: report.start }, 0, report.runs.flatMap((peer) => peer.topologies[name] ?? []));
  const restarts = table(past.decisions, [["After", (d) => elapsed(secondsOf(d.at)), "short"], ["Why", (d) => d.text]]);
  return html("div", { class: "stack" }, html("h2", {}, `${name} under ${run.policy}`), ...charts.elements,
    html("details", { class: "card" }, html("summary", {}, `Restarts: ${past.decisions.length}`), restarts));
}

byID("main").replaceChildren(
  html("h1", {}, report.title),
  html("p", { class: "muted" }, "All of this is simulated. Dotted lines mark restarts, and charts that stand side by side share their scale. Only a topology with a goal or a class can miss one."),
  card("Results", table(report.runs, [
    ["Policy", (run) => run.policy],
    ["Restarts", (run) => String(run.restarts), "number"],
    ["Executor-hours", (run) => run.executor_hours.toFixed(1), "number"],
    ["Core-hours", (run) => run.core_hours.toFixed(1), "number"],
    ["Goal missed", (run) => duration(run.violation_seconds), "number"],
    ["Peak backlog", (run) => figure(run.peak_backlog), "number"],
  ])),
  ...Object.keys(report.runs[0]?.topologies ?? {}).map((name) => html("div", { class: "columns abreast" }, ...report.runs.map((run) => column(name, run)))),
  html("p", { class: "muted" }, report.omitted > 0 && `${report.omitted} more topologies count in the results, and have no charts.`),
);
