import { Charts } from "./charts.js";
import { controls } from "./controls.js";
import { historyCards, policyCards } from "./decisions.js";
import { button, card, fill, html, pill } from "./dom.js";
import { forecastView } from "./forecast.js";
import { changes, clock, figure, secondsOf } from "./format.js";
import { drawGraph } from "./graph.js";
import { backlogDetails, paceOf, verdictOf } from "./labels.js";
import { pauseOfOne } from "./pause.js";
import { ask, hasToken } from "./sidecar.js";
import { stageTable } from "./stages.js";
import { runCard } from "./tuning.js";
import { extraWorkerCount, workerAlarms, workerTable } from "./workers.js";

const spans = new Map([["10 min", 600], ["1 hour", 3600], ["1 day", 86400]]);
let span = 3600;

/** @param {Detail} detail */
function standing({ topology, goal_text: goal, paused }) {
  const [pace, tone] = paceOf(topology);
  const backlog = topology.backlog && Math.round(topology.backlog);
  return [
    pill(...verdictOf(topology)),
    pace !== "" && pill(pace, tone),
    paused && pill("paused", "warn"),
    html("span", { class: "muted" }, `Goal: ${goal}${topology.class ? `, in class ${topology.class.name}` : ""}`),
    Boolean(topology.shortfall) && html("span", {}, `Missed: ${topology.shortfall}.`),
    Boolean(backlog) && html("span", {}, ["Backlog: " + figure(backlog), backlogDetails(topology)].filter(Boolean).join(", ")),
  ];
}

/**
 * Resizes and restarts are among the actions, and live knobs only among the decisions.
 * @param {Detail} detail
 */
function marksOf({ topology: { actions, mode }, past, knobs }) {
  const isLive = (/** @type {Target} */ { knob }) => !knobs[knob]?.approvable;
  const live = past.decisions.filter((d) => mode === "apply" && d.targets.some(isLive) && !actions.some((action) => action.at === d.at));
  return [...live, ...actions].map((d) => ({ at: secondsOf(d.at), text: `${changes(d.targets)}. ${d.text}` }));
}

/**
 * @param {string} name
 * @returns {Page}
 */
export function topologyPage(name) {
  const [heading, losses, graph, stages, range] = [html("div", { class: "heading" }), html("p", { class: "warn" }), html("div"), html("div"), html("div", { class: "buttons" })];
  const [policies, history, tuning, notes] = [html("div", { class: "columns" }), html("div", { class: "columns uneven" }), html("div"), html("div")];
  const [state, alarms, workers] = [html("div", { class: "buttons" }), html("div"), html("div")];
  const [charts, forecast, forms] = [new Charts(), forecastView(), hasToken() ? controls(name) : undefined];

  /** @type {Detail} */
  let latest;

  function chart() {
    const choose = (/** @type {number} */ seconds) => () => {
      span = seconds;
      chart();
    };
    fill(range, ...[...spans].map(([label, seconds]) => button(label, choose(seconds), { "aria-pressed": String(seconds === span) })));
    const label = (/** @type {number} */ at, /** @type {boolean} */ exact) => (exact ? clock(at) : clock(at).slice(0, -3));
    charts.show(latest.past, { marks: marksOf(latest), label }, (latest.past.at.at(-1) ?? 0) - span);
  }

  return {
    title: name,
    section: "#/",
    elements: [
      heading, state, alarms, losses, card("Graph", graph), policies, ...(forms ? [forms.element] : []), tuning,
      html("div", { class: "heading" }, html("h2", {}, "Over time"), html("span", { class: "muted" }, "Dotted lines mark changes."), range),
      html("div", { class: "columns" }, ...charts.elements, forecast.chart), forecast.element, card("Stages", stages), card("Workers", workers), notes, history,
    ],
    load: () => ask(`detail?${new URLSearchParams({ topology: name })}`),
    show(/** @type {Detail} */ detail) {
      const { topology } = (latest = detail);
      fill(heading, html("h1", {}, name), pauseOfOne(name, detail));
      fill(state, ...standing(detail));
      const remedy = topology.restart_refused ? ` Weir does not restart it. ${topology.restart_remedy}` : "";
      fill(losses, `A restart would lose ${topology.restart_loses.join(", and ")}.${remedy}`);
      fill(notes, card("Notes", ...topology.notes.map((note) => html("p", {}, note))));
      fill(graph, drawGraph(detail));
      fill(policies, ...policyCards(name, detail));
      fill(tuning, detail.tuning && runCard(detail.tuning));
      fill(stages, stageTable(detail));
      fill(workers, extraWorkerCount(topology), workerTable(topology));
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
