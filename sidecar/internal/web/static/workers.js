import { html, table } from "./dom.js";
import { percent } from "./format.js";

/** @param {TopologyWorker} worker */
export function heapOf({ heap_live_mb: live, heap_limit_mb: limit }) {
  return live === null || limit === null ? "–" : `${Math.round(live)} of ${Math.round(limit)} MB`;
}

/** @param {TopologyWorker} worker */
export function workerName({ id, extra }) {
  return extra ? `${id} (extra)` : id;
}

/** @param {Topology} topology */
export function extraWorkerCount({ workers, max_extra_workers: most }) {
  const count = workers.filter((worker) => worker.extra).length;
  return Boolean(most) && html("p", { class: "muted" }, `Extra workers: ${count} of ${most}. They come and go with no restart.`);
}

/** @param {Topology} topology */
export function workerTable({ workers }) {
  return table(workers, [
    ["Worker", workerName, "name"],
    ["Cores", (worker) => worker.cpu?.toFixed(2) ?? "–", "number"],
    ["Live heap", heapOf, "number"],
    ["GC", (worker) => percent(worker.gc), "number"],
  ]);
}

/** @param {Topology} topology */
export function workerAlarms({ crash_loop: crashLoop, memory_pressure: pressure }) {
  return [
    crashLoop && html("p", { class: "bad", role: "alert" }, `It is in a crash loop: ${crashLoop}.`),
    pressure && html("p", { class: "warn" }, `It is short of memory: ${pressure}.`),
  ];
}
