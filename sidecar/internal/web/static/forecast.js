import { Chart } from "./chart.js";
import { card, fill, html, table } from "./dom.js";
import { clock, figure, minute, secondsOf } from "./format.js";

/**
 * Details are a policy's own, and another's may use the same keys for something else.
 * @param {any} details
 * @returns {details is Forecasting}
 */
function forecasts(details) {
  return Array.isArray(details?.forecast?.load) && Array.isArray(details.forecast.high) && Array.isArray(details.plan);
}

/** The forecast and the plan, for a policy that has them. */
export function forecastView() {
  const [chart, plan] = [new Chart("Forecast", "/s"), html("div", { class: "stack" })];
  const element = card("Plan", plan);
  return {
    element,
    chart: chart.element,
    /** @param {Detail} detail */
    show({ topology: { details }, outlook }) {
      element.hidden = chart.element.hidden = !forecasts(details);
      if (!forecasts(details)) {
        return;
      }
      const { load, high, start, step_seconds: step } = details.forecast;
      const sizes = (/** @type {PlannedSize} */ size) => Object.entries(size.executors ?? {}).map((pair) => pair.join(" ")).join(", ");
      chart.show({
        at: load.map((_, i) => secondsOf(start) + i * step),
        curves: [{ name: "expected", values: load, tone: "first" }, { name: "high", values: high, tone: "second", dashed: true }],
        marks: details.plan.map((size) => ({ at: secondsOf(size.at), text: sizes(size) })),
        label: (at) => clock(at).slice(0, -3),
      });
      fill(plan, html("p", {}, outlook), details.plan.length > 0 && table(details.plan, [
        ["At", (size) => minute(secondsOf(size.at)), "short"], ["Executors", sizes], ["Good for", (size) => figure(size.capacity, "/s"), "number"],
      ]));
    },
  };
}
