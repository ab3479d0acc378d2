import { html, svg } from "./dom.js";
import { figure, percent } from "./format.js";
import { columnsOf } from "./layout.js";

const box = { width: 168, height: 62, across: 232, down: 88, above: 20, beside: 24 };
const lanes = { apart: 7, most: 8 };

/**
 * @param {Component} stage
 * @param {{x: number, y: number}} at
 * @param {Maybe<Busiest>} busiest
 */
function drawStage(stage, at, busiest) {
  const isBusiest = stage.name === busiest?.component;
  const limiting = isBusiest && busiest.saturated;
  const [letters, bar] = [[...stage.name], box.width - 20];
  const size = stage.width ? `${stage.width} of ${stage.executors}` : `× ${stage.executors}`;
  return svg("g", { transform: `translate(${at.x} ${at.y})`, class: limiting && "limiting" },
    svg("title", {}, stage.name),
    isBusiest && svg("text", { class: "flag", x: 2, y: -6 }, limiting ? "▼ bottleneck" : "▽ busiest"),
    svg("rect", { class: "box", width: box.width, height: box.height, rx: stage.role === "spout" ? 16 : 6 }),
    // Names often differ only at their ends. The inner svg clips one of wide letters.
    svg("svg", { width: box.width - 6, height: box.height }, svg("text", { class: "name", x: 10, y: 20 }, letters.length > 18 ? [...letters.slice(0, 9), "…", ...letters.slice(-8)].join("") : stage.name)),
    svg("text", { x: box.width - 2, y: -6, "text-anchor": "end" }, size),
    svg("text", { x: 10, y: 38 }, figure(stage.role === "spout" ? stage.out : stage.in, "/s")),
    svg("text", { x: box.width - 10, y: 38, "text-anchor": "end" }, `${percent(stage.busiest)} busy`),
    svg("rect", { class: "track", x: 10, y: 46, width: bar, height: 5, rx: 2 }),
    svg("rect", { class: "fill", x: 10, y: 46, width: bar * Math.min(stage.busiest ?? 0, 1), height: 5, rx: 2 }));
}

/**
 * @param {Edge} edge
 * @param {{x: number, y: number}} from
 * @param {{x: number, y: number}} to
 * @param {number | undefined} lane the height at which it goes around the boxes, if it skips a column or goes back
 */
function drawEdge(edge, from, to, lane) {
  const [x1, y1, x2, y2] = [from.x + box.width, from.y + box.height / 2, to.x - 6, to.y + box.height / 2];
  const direct = `C${x1 + 34} ${y1} ${x2 - 34} ${y2} ${x2} ${y2}`;
  const around = `q10 0 10 10V${lane}H${x2 - 14}V${y2 + 10}q0 -10 14 -10`;
  return svg("g", {}, svg("title", {}, `${edge.from} to ${edge.to}: ${edge.grouping}`),
    svg("path", { class: lane === undefined ? "edge" : "edge around", d: `M${x1} ${y1}${lane === undefined ? direct : around}` }),
    svg("path", { class: "arrow", d: `M${x2 + 6} ${y2}l-8 -4v8z` }),
    lane === undefined && y1 === y2 && svg("text", { x: (x1 + x2) / 2, y: y1 - 6, "text-anchor": "middle" }, edge.grouping.replace("local_or_shuffle", "local")));
}

/**
 * Every stage sends to the ackers, so they are shown only when they set the pace.
 * @param {Detail} detail
 */
export function drawGraph({ topology, edges: allEdges, busiest: found }) {
  const busiest = topology.components.find((stage) => stage.name === found?.component);
  const stages = topology.components.filter((stage) => stage.role === "spout" || stage.role === "bolt" || (stage === busiest && found?.saturated));
  const names = new Set(stages.map((stage) => stage.name));
  const edges = allEdges.filter((edge) => names.has(edge.from) && names.has(edge.to));
  const columns = columnsOf(stages, edges);
  const rows = Math.max(1, ...columns.map((column) => column.length));
  const places = new Map(columns.flatMap((column, c) => column.map((stage, r) => [stage.name, { x: box.beside + c * box.across, y: box.above + (r + (rows - column.length) / 2) * box.down }])));
  const placeOf = (/** @type {string} */ name) => places.get(name) ?? { x: 0, y: 0 };
  const detours = edges.filter((edge) => placeOf(edge.to).x - placeOf(edge.from).x !== box.across);
  const laneOf = (/** @type {Edge} */ edge) => (detours.includes(edge) ? rows * box.down + 6 + lanes.apart * (detours.indexOf(edge) % lanes.most) : undefined);
  const size = { width: Math.max(columns.length - 1, 0) * box.across + box.width + 2 * box.beside, height: rows * box.down + 4 + lanes.apart * Math.min(detours.length, lanes.most) };
  const graph = svg("svg", { class: "graph", role: "img", viewBox: `0 0 ${size.width} ${size.height}`, "aria-label": `The topology’s graph.${busiest ? ` The busiest stage is ${busiest.name}.` : ""}`, ...size },
    ...edges.map((edge) => drawEdge(edge, placeOf(edge.from), placeOf(edge.to), laneOf(edge))),
    ...stages.map((stage) => drawStage(stage, placeOf(stage.name), found)));
  // It shrinks to fit while it can be read, and scrolls beyond that.
  graph.style.minWidth = `${0.75 * size.width}px`;
  const mayBeHidden = rows > 5 || columns.length > 6;
  return html("div", { class: "stack" }, mayBeHidden && busiest && html("p", {}, `The busiest stage is ${busiest.name}, at ${percent(busiest.busiest)}.`), html("div", { class: "scrolls low" }, graph));
}
