import { fill, html, tiles } from "./dom.js";
import { figure } from "./format.js";
import { goalPill, reasonPill, topologyLink } from "./labels.js";
import { ask, change, hasToken } from "./sidecar.js";

/** @typedef {{heading: string, classes?: string, rank: (row: Row) => string | number, cell: (row: Row) => import("./dom.js").Child[]}} Column */

/** @type {Column} */
const byGoal = { heading: "Goal", rank: (row) => [false, null, true].indexOf(row.goal_met), cell: (row) => [goalPill(row)] };
/** @type {Column[]} */
const columns = [
  { heading: "Topology", rank: (row) => row.name, cell: (row) => [topologyLink(row.name)] },
  byGoal,
  { heading: "Policy", classes: "wide", rank: (row) => row.policy, cell: (row) => [row.policy, html("span", { class: row.paused ? "warn" : "muted" }, ` ${row.paused ? "paused" : row.mode}`)] },
  { heading: "Load", classes: "number wide", rank: (row) => -(row.load ?? -1), cell: (row) => [figure(row.load, "/s")] },
  { heading: "Executors", classes: "number", rank: (row) => -(row.executors ?? -1), cell: (row) => [String(row.executors ?? "–")] },
  { heading: "Cores", classes: "number wide", rank: (row) => -(row.cores ?? -1), cell: (row) => [row.cores?.toFixed(2) ?? "–"] },
  {
    heading: "Last decision", classes: "wide", rank: (row) => row.decision?.reason ?? "",
    cell: ({ decision }) => (decision ? [reasonPill(decision), html("span", { class: "muted", title: decision.text }, ` ${decision.text}`)] : ["–"]),
  },
];
const collator = new Intl.Collator(undefined, { numeric: true });

// These outlast a visit to another page.
const view = { filter: "", order: byGoal, reversed: false };

/**
 * @param {Row} a
 * @param {Row} b
 */
function compare(a, b) {
  const [x, y] = [view.order.rank(a), view.order.rank(b)];
  const order = typeof x === "number" && typeof y === "number" ? x - y : collator.compare(String(x), String(y));
  return (view.reversed ? -order : order) || collator.compare(a.name, b.name);
}

/** @returns {Page} */
export function overviewPage() {
  /** @type {Row[]} */
  let rows = [];
  let read = false;
  const [totals, head, body, note, pause] = [html("div", { class: "tiles" }), html("tr"), html("tbody"), html("p", { class: "muted" }), html("span")];
  const search = html("input", { type: "search", placeholder: "Filter by name, policy or reason", "aria-label": "Filter", size: 30, value: view.filter });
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
      html("button", { type: "button", click: sort, "data-key": column.heading }, column.heading));
  }

  function list() {
    const words = view.filter.toLowerCase().split(/\s+/);
    const textOf = (/** @type {Row} */ row) => `${row.name} ${row.policy} ${row.mode} ${row.decision?.reason ?? ""}`.toLowerCase();
    const shown = rows.filter((row) => words.every((word) => textOf(row).includes(word))).sort(compare);
    fill(head, ...columns.map(heading));
    fill(body, ...shown.map((row) => html("tr", {}, ...columns.map((column) => html("td", { class: column.classes }, ...column.cell(row))))));
    note.hidden = shown.length > 0;
    note.textContent = rows.length > 0 ? "No topology matches." : read ? "No topology is running." : "The cluster has not been read yet.";
  }

  return {
    title: "Topologies",
    section: "#/",
    elements: [
      html("div", { class: "heading" }, html("h1", {}, "Topologies"), html("div", { class: "buttons" }, search, pause)),
      totals,
      html("section", { class: "card" }, html("table", { class: "overview" }, html("thead", {}, head), body), note),
    ],
    load: () => ask("overview"),
    show(/** @type {Overview} */ overview) {
      [rows, read] = [overview.topologies, overview.taken_at !== null];
      totals.hidden = !read;
      const missed = rows.filter((row) => row.goal_met === false).length;
      const measured = rows.flatMap((row) => row.cores ?? []);
      const sized = rows.flatMap((row) => row.executors ?? []);
      fill(totals, ...tiles([
        ["Goal met", `${rows.filter((row) => row.goal_met).length} of ${rows.length}`],
        ["Goal missed", String(missed), missed > 0 ? "bad" : undefined],
        ["Executors", sized.length > 0 || rows.length === 0 ? `${sized.reduce((sum, size) => sum + size, 0)}${sized.length < rows.length ? "+" : ""}` : "–"],
        ["Cores measured", measured.length > 0 ? figure(measured.reduce((sum, cores) => sum + cores)) : "–"],
      ]));
      const [route, verb] = overview.paused_all ? ["resume", "Resume"] : ["pause", "Pause"];
      fill(pause, hasToken() && html("button", { type: "button", "data-key": "pause", click: () => change(route, {}, `${verb}d.`) }, `${verb} all`));
      list();
    },
  };
}
