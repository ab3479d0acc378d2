import { Charts } from "./charts.js";
import { controls } from "./controls.js";
import { historyCards, policyCards, restarts } from "./decisions.js";
import { card, fill, html, pill } from "./dom.js";
import { forecastView } from "./forecast.js";
import { changes, clock, secondsOf } from "./format.js";
import { drawGraph } from "./graph.js";
import { goalPill } from "./labels.js";
import { ask, change, hasToken } from "./sidecar.js";
import { stageTable } from "./stages.js";
import { runCard } from "./tuning.js";
import { workerAlarms, workerTable } from "./workers.js";

const spans = new Map([["10 min", 600], ["1 hour", 3600], ["1 day", 86400]]);
let span = 3600;

/** @param {Detail} detail */
function describeGoal({ goal, topology }) {
  const parts = [
    goal.throughput && `${goal.throughput}/s`,
    ...Object.entries(goal.latency ?? {}).map(([percentile, bound]) => `${percentile} within ${bound}`),
    goal.backlog_age && `a backlog no older than ${goal.backlog_age}`,
    topology.class && `class ${topology.class.name}`,
  ];
  return `Goal: ${parts.filter(Boolean).join(", ") || "to keep up, with 15% headroom"}`;
}

/**
 * Restarts are among the actions, and what restarted nothing only among the decisions.
 * @param {Detail} detail
 */
function marksOf({ topology: { actions, mode }, past }) {
  const live = past.decisions.filter((d) => mode === "apply" && !d.targets.every(restarts) && !actions.some((action) => action.at === d.at));
  return [...live, ...actions].map((d) => ({ at: secondsOf(d.at), text: `${changes(d.targets)}. ${d.text}` }));
}

/**
 * @param {string} name
 * @returns {Page}
 */
export function topologyPage(name) {
  const [heading, losses, graph, stages, range] = [html("div", { class: "heading" }), html("p", { class: "warn" }), html("div"), html("div"), html("div", { class: "buttons" })];
  const [policies, history, tuning, notes] = [html("div", { class: "columns" }), html("div", { class: "columns uneven" }), html("div"), html("div")];
  const [alarms, workers] = [html("div"), html("div")];
  const [charts, forecast, forms] = [new Charts(), forecastView(), hasToken() ? controls(name) : undefined];

  /** @type {Detail} */
  let latest;

  function chart() {
    const choose = (/** @type {number} */ seconds) => () => {
      span = seconds;
      chart();
    };
    fill(range, ...[...spans].map(([label, seconds]) => html("button", { type: "button", "aria-pressed": String(seconds === span), "data-key": label, click: choose(seconds) }, label)));
    const label = (/** @type {number} */ at, /** @type {boolean} */ exact) => (exact ? clock(at) : clock(at).slice(0, -3));
    charts.show(latest.past, { marks: marksOf(latest), label }, (latest.past.at.at(-1) ?? 0) - span);
  }

  return {
    title: name,
    section: "#/",
    elements: [
      heading, alarms, losses, card("Graph", graph), policies, ...(forms ? [forms.element] : []), tuning,
      html("div", { class: "heading" }, html("h2", {}, "Over time"), html("span", { class: "muted" }, "Dotted lines mark changes."), range),
      html("div", { class: "columns" }, ...charts.elements, forecast.chart), forecast.element, card("Stages", stages), card("Workers", workers), notes, history,
    ],
    load: () => ask(`detail?${new URLSearchParams({ topology: name })}`),
    show(/** @type {Detail} */ detail) {
      const { topology } = (latest = detail);
      const [route, verb] = detail.paused ? ["resume", "Resume"] : ["pause", "Pause"];
      fill(heading, html("h1", {}, name), goalPill(topology), detail.paused && pill("paused", "warn"), html("span", { class: "muted" }, describeGoal(detail)),
        html("span", {}, hasToken() && html("button", { type: "button", "data-key": "pause", click: () => change(route, { topology: name }, `${verb}d.`) }, verb)));
      const remedy = topology.restart_refused ? ` Weir does not restart it. ${topology.restart_remedy}` : "";
      fill(losses, `A restart would lose ${topology.restart_loses.join(", and ")}.${remedy}`);
      fill(notes, card("Notes", ...topology.notes.map((note) => html("p", {}, note))));
      fill(graph, drawGraph(topology, detail.edges));
      fill(policies, ...policyCards(name, topology));
      fill(tuning, detail.tuning && runCard(detail.tuning));
      fill(stages, stageTable(detail));
      fill(workers, workerTable(topology));
      fill(alarms, ...workerAlarms(topology));
      alarms.hidden = !alarms.hasChildNodes();
      fill(history, ...historyCards(detail));
      [losses.hidden, notes.hidden, tuning.hidden] = [topology.restart_loses.length === 0, topology.notes.length === 0, !tuning.hasChildNodes()];
      forms?.show(detail);
      forecast.show(detail);
      chart();
    },
  };
}
