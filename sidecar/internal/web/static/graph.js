import { html, svg } from "./dom.js";
import { figure, percent } from "./format.js";

const box = { width: 168, height: 62, across: 232, down: 88, above: 20 };
const saturated = 0.9;

/**
 * The column of each stage is its longest way from a spout. An edge that closes a cycle does not count.
 * @param {Component[]} stages
 * @param {Edge[]} edges
 */
function columnsOf(stages, edges) {
  /** @type {Map<string, number>} */
  const depths = new Map();
  /** @type {(name: string) => number} */
  const depthOf = (name) => {
    if (!depths.has(name)) {
      depths.set(name, -1);
      depths.set(name, Math.max(0, ...edges.filter((edge) => edge.to === name).map((edge) => depthOf(edge.from) + 1)));
    }
    return depths.get(name) ?? 0;
  };
  return [...Map.groupBy(stages, (stage) => depthOf(stage.name))].sort(([a], [b]) => a - b).map(([, column]) => column);
}

/**
 * A spout may only be waiting for input, so it counts only while there is a backlog and no bolt is saturated.
 * @param {Topology} topology
 */
function busiestOf({ components, backlog, offered }) {
  const busiest = (/** @type {Component[]} */ stages) => stages.filter((stage) => stage.busiest).sort((a, b) => (b.busiest ?? 0) - (a.busiest ?? 0))[0];
  const bolt = busiest(components.filter((stage) => stage.role === "bolt" || stage.role === "acker"));
  return (bolt?.busiest ?? 0) < saturated && (backlog ?? 0) > Math.max(offered ?? 0, 1) ? busiest(components) : bolt;
}

/**
 * @param {Component} stage
 * @param {{x: number, y: number}} at
 * @param {boolean} isBusiest
 */
function drawStage(stage, at, isBusiest) {
  const limiting = isBusiest && (stage.busiest ?? 0) >= saturated;
  const [letters, bar] = [[...stage.name], box.width - 20];
  const size = stage.width ? `${stage.width} of ${stage.executors}` : `× ${stage.executors}`;
  return svg("g", { transform: `translate(${at.x} ${at.y})`, class: limiting && "limiting" },
    svg("title", {}, stage.name),
    isBusiest && svg("text", { class: "flag", x: 2, y: -6 }, limiting ? "▼ bottleneck" : "▽ busiest"),
    svg("rect", { class: "box", width: box.width, height: box.height, rx: stage.role === "spout" ? 16 : 6 }),
    svg("text", { class: "name", x: 10, y: 20 }, letters.length > 13 ? `${letters.slice(0, 12).join("")}…` : stage.name),
    svg("text", { x: box.width - 10, y: 20, "text-anchor": "end" }, size),
    svg("text", { x: 10, y: 38 }, figure(stage.role === "spout" ? stage.out : stage.in, "/s")),
    svg("text", { x: box.width - 10, y: 38, "text-anchor": "end" }, `${percent(stage.busiest)} busy`),
    svg("rect", { class: "track", x: 10, y: 46, width: bar, height: 5, rx: 2 }),
    svg("rect", { class: "fill", x: 10, y: 46, width: bar * Math.min(stage.busiest ?? 0, 1), height: 5, rx: 2 }));
}

/**
 * @param {Edge} edge
 * @param {{x: number, y: number}} from
 * @param {{x: number, y: number}} to
 */
function drawEdge(edge, from, to) {
  const [x1, y1, x2, y2] = [from.x + box.width, from.y + box.height / 2, to.x - 6, to.y + box.height / 2];
  // One that passes a column, or goes back, bends around the boxes.
  const dip = to.x - from.x === box.across ? 0 : 0.9 * box.height;
  return svg("g", {}, svg("title", {}, `${edge.from} to ${edge.to}: ${edge.grouping}`),
    svg("path", { class: "edge", d: `M${x1} ${y1}C${x1 + 34} ${y1 + dip} ${x2 - 34} ${y2 + dip} ${x2} ${y2}` }),
    svg("path", { class: "arrow", d: `M${x2 + 6} ${y2}l-8 -4v8z` }),
    dip === 0 && y1 === y2 && svg("text", { x: (x1 + x2) / 2, y: y1 - 6, "text-anchor": "middle" }, edge.grouping.replace("local_or_shuffle", "local")));
}

/**
 * Every stage sends to the ackers, so they are shown only when they set the pace.
 * @param {Topology} topology
 * @param {Edge[]} allEdges
 */
export function drawGraph(topology, allEdges) {
  const busiest = busiestOf(topology);
  const stages = topology.components.filter((stage) => stage.role === "spout" || stage.role === "bolt" || (stage === busiest && (stage.busiest ?? 0) >= saturated));
  const names = new Set(stages.map((stage) => stage.name));
  const edges = allEdges.filter((edge) => names.has(edge.from) && names.has(edge.to));
  const columns = columnsOf(stages, edges);
  const rows = Math.max(1, ...columns.map((column) => column.length));
  const places = new Map(columns.flatMap((column, c) => column.map((stage, r) => [stage.name, { x: 2 + c * box.across, y: box.above + (r + (rows - column.length) / 2) * box.down }])));
  const placeOf = (/** @type {string} */ name) => places.get(name) ?? { x: 0, y: 0 };
  const size = { width: Math.max(columns.length - 1, 0) * box.across + box.width + 4, height: rows * box.down + 8 };
  const graph = svg("svg", { class: "graph", role: "img", viewBox: `0 0 ${size.width} ${size.height}`, "aria-label": `The topology’s graph.${busiest ? ` The busiest stage is ${busiest.name}.` : ""}`, ...size },
    ...edges.map((edge) => drawEdge(edge, placeOf(edge.from), placeOf(edge.to))),
    ...stages.map((stage) => drawStage(stage, placeOf(stage.name), stage === busiest)));
  // It shrinks to fit while it can be read, and scrolls beyond that.
  graph.style.minWidth = `${0.75 * size.width}px`;
  return html("div", { class: "scrolls" }, graph);
}
