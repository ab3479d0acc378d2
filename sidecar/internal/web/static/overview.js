import { button, fill, html, pill, tiles } from "./dom.js";
import { byName, figure } from "./format.js";
import { ago, isStale } from "./freshness.js";
import { backlogDetails, paceOf, reasonPill, topologyLink, verdictOf } from "./labels.js";
import { pauseOfAll } from "./pause.js";
import { ask } from "./sidecar.js";

/** @typedef {{heading: string, classes?: string, rank: (row: Row) => string | number, cell: (row: Row) => import("./dom.js").Child[]}} Column */

/**
 * Returns the second line of a cell.
 * @param {string} text
 */
function below(text, classes = "muted") {
  return html("small", { class: classes, title: text }, text);
}

/** @param {Row} row */
function urgencyOf(row) {
  const stuck = row.phase === "crash_loop" || (row.behind && row.catch_up_seconds === null);
  if (row.goal_met === false) {
    return stuck ? 0 : 2;
  }
  return stuck ? 1 : 3 + Number(row.goal_met === true);
}

/** @type {Column} */
const byGoal = { heading: "Goal", rank: urgencyOf, cell: (row) => [pill(...verdictOf(row)), below(...paceOf(row))] };
/** @type {Column[]} */
const columns = [
  { heading: "Topology", rank: (row) => row.name, cell: (row) => [topologyLink(row.name), row.paused && below("paused", "warn narrow")] },
  byGoal,
  { heading: "Backlog", classes: "number", rank: (row) => -(row.backlog ?? -1), cell: (row) => [figure(row.backlog && Math.round(row.backlog)), below(backlogDetails(row))] },
  { heading: "Load", classes: "number wide", rank: (row) => -(row.load ?? -1), cell: (row) => [figure(row.load, "/s")] },
  { heading: "Executors", classes: "number wide", rank: (row) => -(row.executors ?? -1), cell: (row) => [String(row.executors ?? "–")] },
  { heading: "Cores", classes: "number wide", rank: (row) => -(row.cores ?? -1), cell: (row) => [row.cores?.toFixed(2) ?? "–"] },
  { heading: "Read", classes: "number wide", rank: (row) => (row.read_at ? Date.parse(row.read_at) : 0), cell: (row) => [ago(row.read_at)] },
  { heading: "Policy", classes: "wide", rank: (row) => row.policy, cell: (row) => [row.policy, row.paused ? below("paused", "warn") : below(row.mode)] },
  {
    heading: "Last decision", classes: "wide", rank: (row) => row.decision?.reason ?? "",
    cell: ({ decision }) => (decision ? [reasonPill(decision), below(decision.text)] : ["–"]),
  },
];

// These outlast a visit to another page.
const view = { filter: "", order: byGoal, reversed: false };

/**
 * @param {Row} a
 * @param {Row} b
 */
function compare(a, b) {
  const [x, y] = [view.order.rank(a), view.order.rank(b)];
  const order = typeof x === "number" && typeof y === "number" ? x - y : byName(String(x), String(y));
  return (view.reversed ? -order : order) || byName(a.name, b.name);
}

/**
 * Returns the words that the filter looks in. A reason is there as it is shown, and as its code.
 * @param {Row} row
 */
function wordsOf(row) {
  const reason = row.decision?.reason ?? "";
  const state = [verdictOf(row)[0], paceOf(row)[0], row.goal_met === false && "missed", row.behind && "behind", row.paused && "paused"];
  return [row.name, row.policy, row.mode, reason, reason.replaceAll("_", " "), ...state].filter(Boolean).join(" ").toLowerCase();
}

/** @param {Overview} overview */
function totalTiles({ topologies: { length }, totals }) {
  const unjudged = isStale() ? length : totals.unjudged;
  const judged = unjudged < length || length === 0;
  return tiles([
    ["Goal met", judged ? `${totals.met} of ${length}` : "–"],
    ["Goal missed", judged ? String(totals.missed) : "–", judged && totals.missed > 0 ? "bad" : undefined],
    ["No verdict", String(unjudged)],
    ["Executors", totals.executors === null ? "–" : `${totals.executors}${totals.more_executors ? "+" : ""}`],
    ["Cores measured", figure(totals.cores)],
  ]);
}

/** @returns {Page} */
export function overviewPage() {
  /** @type {Row[]} */
  let rows = [];
  let read = false;
  const [totals, head, body, note, pause] = [html("div", { class: "tiles" }), html("tr"), html("tbody"), html("p", { class: "muted" }), html("div")];
  const search = html("input", { type: "search", placeholder: "Filter by name, state or reason", "aria-label": "Filter", size: 30, value: view.filter });
  search.addEventListener("input", () => {
    view.filter = search.value;
    list();
  });

  /** @param {Column} column */
  function heading(column) {
    const sort = () => {
      [view.reversed, view.order] = [view.order === column && !view.reversed, column];
      list();
    };
    const direction = view.reversed !== Boolean(column.classes?.includes("number")) ? "descending" : "ascending";
    return html("th", { scope: "col", class: column.classes, "aria-sort": view.order === column && direction },
      button(column.heading, sort));
  }

  function list() {
    const words = view.filter.toLowerCase().split(/\s+/);
    const shown = rows.filter((row) => words.every((word) => wordsOf(row).includes(word))).sort(compare);
    fill(head, ...columns.map(heading));
    fill(body, ...shown.map((row) => html("tr", { "data-key": row.name, class: row.faulty_reading && "faulty" },
      ...columns.map((column) => html("td", { class: column.classes }, ...column.cell(row))))));
    note.hidden = shown.length > 0;
    note.textContent = rows.length > 0 ? "No topology matches." : read ? "No topology is running." : "The cluster has not been read yet.";
  }

  return {
    title: "Topologies",
    section: "#/",
    elements: [
      html("div", { class: "heading" }, html("h1", {}, "Topologies"), search, pause),
      totals,
      html("section", { class: "card" }, html("table", { class: "overview" }, html("thead", {}, head), body), note),
    ],
    load: () => ask("overview"),
    show(/** @type {Overview} */ overview) {
      [rows, read] = [overview.topologies, overview.taken_at !== null];
      totals.hidden = !read;
      fill(totals, ...totalTiles(overview));
      fill(pause, pauseOfAll(overview));
      list();
    },
  };
}
