import { Chart } from "./chart.js";

/** @type {{title: string, unit: string, steps?: boolean, curves: [series: string, name: string][]}[]} */
export const kinds = [
  { title: "Rate", unit: "/s", curves: [["offered", "offered"], ["processed", "processed"]] },
  { title: "Backlog", unit: "", curves: [["backlog", "tuples"]] },
  { title: "Latency", unit: " ms", curves: [["p50_ms", "p50"], ["p99_ms", "p99"]] },
  { title: "Executors", unit: "", steps: true, curves: [["executors", "active"]] },
  { title: "CPU", unit: "", curves: [["cores", "cores"]] },
];

/** One topology's charts, for the dashboard and for a simulation's report. */
export class Charts {
  all = kinds.map((kind) => ({ kind, chart: new Chart(kind.title, kind.unit) }));

  get elements() {
    return this.all.map(({ chart }) => chart.element);
  }

  /**
   * @param {Timeline} past
   * @param {Pick<import("./chart.js").Plot, "marks" | "label" | "origin" | "warmUpEnd">} look
   * @param {number} since
   * @param {Timeline[]} peers are drawn to the same scales
   */
  show(past, look, since = 0, peers = []) {
    const from = Math.max(past.at.findIndex((at) => at >= since), 0);
    for (const { kind, chart } of this.all) {
      const curves = kind.curves.map(([series, name], i) => ({ name, values: past.series[series]?.slice(from) ?? [], tone: i === 0 ? "first" : "second", steps: kind.steps }));
      const most = Math.max(0, ...peers.flatMap((peer) => kind.curves.flatMap(([series]) => peer.series[series] ?? []).map((value) => value ?? 0)));
      chart.show({ ...look, at: past.at.slice(from), curves, most });
    }
  }
}
