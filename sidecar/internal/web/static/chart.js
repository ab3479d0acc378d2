import { fill, html, svg } from "./dom.js";
import { figure } from "./format.js";

/** @typedef {{name: string, values: (number | null)[], tone: string, steps?: boolean, dashed?: boolean}} Curve */
/**
 * @typedef {object} Plot
 * @property {number[]} at seconds, ascending
 * @property {Curve[]} curves
 * @property {{at: number, text: string}[]} marks
 * @property {(seconds: number, exact: boolean) => string} label
 * @property {number} [origin] where the ticks are counted from
 * @property {number} [warmUpEnd] the time before it is shaded
 * @property {number} [most] the least top of the scale, for charts that are compared
 */

const frame = { left: 40, right: 8, top: 8, bottom: 20, height: 150 };
const tickSpans = [1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400, 172800, 604800, 2419200, 9676800];

/** A line chart that is read by pointer, or by the arrow keys. */
export class Chart {
  /** @type {Plot} */
  #plot = { at: [], curves: [], marks: [], label: String };
  /** @type {number | undefined} the time that is pointed at */
  #cursor;
  #legend = html("span", { class: "legend" });
  #note = html("p", { class: "note muted" });
  #pointer = svg("line", { class: "cursor", y1: frame.top, y2: frame.height - frame.bottom });
  #drawing = svg("g");
  #width = 0;

  /**
   * @param {string} title
   * @param {string} unit
   */
  constructor(title, unit) {
    this.unit = unit;
    this.canvas = svg("svg", { role: "img", tabindex: 0, "aria-label": `${title}. The arrow keys move through time.` }, this.#drawing, this.#pointer);
    this.element = html("section", { class: "card chart" }, html("div", { class: "heading" }, html("h3", {}, title), this.#legend), this.canvas, this.#note);
    this.canvas.addEventListener("pointermove", (event) => this.#point(this.#timeAt(event.clientX - this.canvas.getBoundingClientRect().left)));
    this.canvas.addEventListener("pointerleave", () => this.#point(undefined));
    this.canvas.addEventListener("blur", () => this.#point(undefined));
    this.canvas.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(([entry]) => {
      this.#width = entry?.contentRect.width ?? 0;
      this.show(this.#plot);
    }).observe(this.element);
  }

  /** @param {Plot} plot */
  show(plot) {
    this.#plot = plot;
    const known = plot.curves.flatMap((curve) => curve.values).filter((value) => value !== null);
    if (known.length === 0) {
      fill(this.#drawing, svg("text", { x: "50%", y: "50%", "text-anchor": "middle" }, "No readings"));
    } else if (this.#width > 0) {
      const half = 2 * roundUp(Math.max(plot.most ?? 0, ...known) / 4);
      // What moves in steps is a count, and has no rule at a fraction.
      const step = (plot.curves.some((curve) => curve.steps) ? Math.ceil(half) : half) / 2;
      const y = (/** @type {number} */ value) => frame.top + (frame.height - frame.top - frame.bottom) * (1 - value / (4 * step));
      const marks = plot.marks.filter((mark) => mark.at >= this.#first && mark.at <= this.#last).map((mark) => `M${this.#x(mark.at)} ${frame.top}V${y(0)}`);
      const curves = plot.curves.map((curve) => svg("path", { class: `curve ${curve.tone}${curve.dashed ? " dashed" : ""}`, d: this.#path(curve, y) }));
      fill(this.#drawing, this.#warmUp(y(0)), ...this.#axes(step, y), svg("path", { class: "mark", d: marks.join("") }), ...curves);
    }
    this.#point(this.#cursor);
  }

  get #first() {
    return this.#plot.at[0] ?? 0;
  }

  get #last() {
    return Math.max(this.#plot.at.at(-1) ?? 0, this.#first + 1);
  }

  /** @param {number} at */
  #x(at) {
    return Math.round(10 * (frame.left + ((this.#width - frame.left - frame.right) * (at - this.#first)) / (this.#last - this.#first))) / 10;
  }

  /** @param {number} x */
  #timeAt(x) {
    return this.#first + ((this.#last - this.#first) * (x - frame.left)) / (this.#width - frame.left - frame.right);
  }

  /** @param {number} bottom */
  #warmUp(bottom) {
    const width = this.#x(Math.min(this.#plot.warmUpEnd ?? 0, this.#last)) - frame.left;
    return width > 0 && svg("rect", { class: "warm-up", x: frame.left, y: frame.top, width, height: bottom - frame.top });
  }

  /**
   * @param {number} step
   * @param {(value: number) => number} y
   */
  #axes(step, y) {
    const parts = [0, 2, 4].flatMap((n) => [
      svg("path", { class: "rule", d: `M${frame.left} ${y(n * step)}H${this.#width - frame.right}` }),
      svg("text", { x: frame.left - 6, y: y(n * step) + 4, "text-anchor": "end" }, figure(n * step)),
    ]);
    const span = tickSpans.find((seconds) => this.#x(this.#first + seconds) - frame.left > 64) ?? this.#last - this.#first;
    const origin = this.#plot.origin ?? 60 * new Date(1000 * this.#first).getTimezoneOffset();
    for (let at = origin + span * Math.ceil((this.#first - origin) / span); this.#x(at) < this.#width - 22; at += span) {
      parts.push(svg("text", { x: this.#x(at), y: frame.height - 4, "text-anchor": "middle" }, this.#plot.label(at, span < 60)));
    }
    return parts;
  }

  /**
   * An unknown figure leaves a gap.
   * @param {Curve} curve
   * @param {(value: number) => number} y
   */
  #path(curve, y) {
    return curve.values.map((value, i) => {
      if (value === null) {
        return "";
      }
      const [x, height] = [this.#x(this.#plot.at[i] ?? 0), y(value).toFixed(1)];
      if ((curve.values[i - 1] ?? null) === null) {
        return `M${x} ${height}h0`;
      }
      return curve.steps ? `H${x}V${height}` : `L${x} ${height}`;
    }).join("");
  }

  /** @param {number} time */
  #nearest(time) {
    const { at } = this.#plot;
    return at.reduce((best, own, i) => (Math.abs(own - time) < Math.abs((at[best] ?? 0) - time) ? i : best), 0);
  }

  /** @param {number | undefined} time */
  #point(time) {
    const { at, curves, marks, label } = this.#plot;
    const i = time === undefined ? at.length - 1 : this.#nearest(time);
    const [shown, pointed] = [at[i] ?? 0, time !== undefined && at.length > 0];
    this.#cursor = pointed ? shown : undefined;
    this.#pointer.setAttribute("visibility", pointed ? "visible" : "hidden");
    for (const end of ["x1", "x2"]) {
      this.#pointer.setAttribute(end, String(this.#x(shown)));
    }
    fill(this.#legend, ...curves.map((curve) => html("span", { class: curve.tone }, `${curve.name} `, html("b", {}, figure(curve.values[i], this.unit)))));
    const mark = pointed && marks.findLast((own) => Math.abs(this.#x(own.at) - this.#x(shown)) < 5);
    this.#note.textContent = this.#note.title = pointed ? `${label(shown, true)}${mark ? ` · ${mark.text}` : ""}` : "";
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const { at } = this.#plot;
    const [now, stride] = [this.#nearest(this.#cursor ?? this.#last), event.shiftKey ? 10 : 1];
    const next = new Map([["ArrowLeft", now - stride], ["ArrowRight", now + stride], ["Home", 0], ["End", at.length]]).get(event.key);
    if (next !== undefined) {
      event.preventDefault();
      this.#point(at[Math.min(Math.max(next, 0), at.length - 1)]);
    }
  }
}

/** @param {number} value */
function roundUp(value) {
  if (!(value > 0)) {
    return 0.5;
  }
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 1.5, 2, 2.5, 3, 4, 5, 7.5].find((times) => times * power >= value) ?? 10);
}
