import { html, table } from "./dom.js";
import { figure, percent } from "./format.js";

const mostBars = 240;

/** @param {ExecutorLoad[]} executors */
function bars(executors) {
  // Of very many, the busiest are the ones to see.
  const shown = executors.length > mostBars ? executors.toSorted((a, b) => (b.busy ?? 0) - (a.busy ?? 0)).slice(0, mostBars) : executors;
  const known = executors.flatMap((executor) => (executor.parked ? [] : (executor.busy ?? [])));
  const range = known.length > 0 ? `From ${percent(Math.min(...known))} to ${percent(Math.max(...known))} busy` : "No readings";
  return html("div", { class: "bars", role: "img", "aria-label": range }, ...shown.map(({ task, worker, parked, busy, saturated }) => {
    const level = html("i", { class: saturated ? "second" : "first" });
    level.style.height = `${100 * Math.min(busy ?? 0, 1)}%`;
    return html("span", { class: parked ? "parked" : busy === null && "unknown", title: `Task ${task} on ${worker}: ${parked ? "parked" : percent(busy)}` }, level);
  }));
}

/** @param {Detail} detail */
export function stageTable({ topology, executors }) {
  const byStage = Map.groupBy(executors, (executor) => executor.component);
  return table(topology.components.filter((stage) => stage.role !== "system"), [
    ["Stage", (stage) => html("span", {}, html("b", {}, stage.name), stage.origin === "coarse" && html("span", { class: "muted" }, " coarse"))],
    ["Each executor’s load", (stage) => bars(byStage.get(stage.name) ?? [])],
    ["Mean", (stage) => percent(stage.busy), "number"],
    ["Queue", (stage) => figure(stage.queue === null ? null : Math.round(stage.queue)), "number wide"],
    ["What the policy makes of it", (stage) => stage.text ?? stage.unmeasurable ?? "", "muted wide"],
  ]);
}
