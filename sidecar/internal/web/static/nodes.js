import { card, fill, html, pill, table } from "./dom.js";
import { byName, figure, percent } from "./format.js";
import { ago, isStale } from "./freshness.js";
import { topologyLink } from "./labels.js";
import { ask } from "./sidecar.js";
import { heapOf, workerName } from "./workers.js";

/** @param {PlacedWorker} worker */
function classOf({ class: own }) {
  if (!own) {
    return "none";
  }
  return own.met === false && !isStale() ? pill(`✕ ${own.name} missed`, "bad") : pill(own.name);
}

/** @param {PlacedWorker[]} workers */
function realtimeTable(workers) {
  const threads = workers.flatMap(({ topology, realtime }) => realtime?.threads.map((thread) => ({ topology, stream: realtime, ...thread })) ?? []);
  return threads.length > 0 && html("div", { class: "stack" }, html("h3", {}, "Real-time threads"), table(threads, [
    ["Stream", (thread) => thread.topology, "name"],
    ["Thread", (thread) => thread.name, "name"],
    ["Scheduling", (thread) => html("span", { class: thread.cause && "warn" }, `${thread.class || "unknown"} ${thread.priority || ""} ${thread.cause ?? ""}`)],
    ["Core", (thread) => figure(thread.cpu), "number wide"],
    ["Bound", (thread) => figure(thread.stream.bound_ms, " ms"), "number wide"],
    ["Deadline", (thread) => figure(thread.stream.deadline_ms, " ms"), "number wide"],
    ["Misses", (thread) => (thread.class ? String(thread.misses) : "–"), "number"],
  ]));
}

/** @param {ClusterNode} node */
function nodeCard({ id, host, cores, idle_cores: idle, slots, free_slots: free, workers }) {
  const facts = [cores !== null && (idle === null ? `${cores} cores` : `${idle.toFixed(1)} of ${cores} cores idle`), slots && `${free} of ${slots} slots free`];
  return html("section", { class: "card", "data-key": `node ${id}` },
    html("div", { class: "heading" }, html("h2", { title: id }, host || id), html("span", { class: "muted" }, facts.filter(Boolean).join(" · "))),
    workers.length === 0 ? html("p", { class: "muted" }, "No workers.") : table(workers.toSorted((a, b) => byName(a.topology, b.topology)), [
      ["Topology", (worker) => topologyLink(worker.topology), "topology name"],
      ["Worker", (worker) => html("span", { class: worker.cause ? "warn" : "muted" }, `${workerName(worker)} ${worker.cause ?? ""}`), "worker wide"],
      ["Class", classOf],
      ["Cores", (worker) => worker.cpu?.toFixed(2) ?? "–", "number"],
      ["Live heap", heapOf, "number wide"],
      ["GC", (worker) => percent(worker.gc), "number wide"],
      ["Cap", (worker) => worker.cap?.toFixed(2) ?? "none", "number"],
      ["Weight", (worker) => (worker.weight ? figure(worker.weight) : "default"), "number wide"],
      ["Read", (worker) => ago(worker.read_at), "number wide"],
    ], (worker) => `${worker.topology} ${worker.id}`),
    realtimeTable(workers));
}

/** @returns {Page} */
export function nodesPage() {
  const list = html("div", { class: "stack nodes" });
  return {
    title: "Nodes",
    section: "#/nodes",
    elements: [html("h1", {}, "Nodes"), list],
    load: () => ask("nodes"),
    show(/** @type {Nodes} */ { nodes, sidecars }) {
      fill(list,
        sidecars && card("Sidecars", table(sidecars, [
          ["Name", (sidecar) => sidecar.name], ["Address", (sidecar) => sidecar.address, "wide"], ["Version", (sidecar) => sidecar.version, "name"],
          ["Role", (sidecar) => (sidecar.leader ? pill("leader", "good") : sidecar.heard ? pill("follower") : pill("not heard", "bad"))],
        ])),
        nodes.length === 0 && html("p", { class: "muted" }, "No node is known."),
        ...nodes.toSorted((a, b) => byName(a.host || a.id, b.host || b.id)).map(nodeCard));
    },
  };
}
