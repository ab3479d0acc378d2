// Strings only ever become text nodes here, so no name can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function complete(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
function present(children) {
  return children.filter((child) => child !== false && child !== null && child !== undefined);
}

/**
 * An attribute that is a function listens for the event of its name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return complete(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return complete(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces what an element holds, unless that is the same. The focus goes to whatever has the same data-key, and what scrolls stays where it was.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const next = parent.cloneNode();
  next.appendChild(complete(html("div"), {}, children));
  const nodes = [...(next.firstChild?.childNodes ?? [])];
  if (nodes.length === parent.childNodes.length && nodes.every((node, i) => node.isEqualNode(parent.childNodes[i] ?? null))) {
    return;
  }
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  const scrolled = [...parent.querySelectorAll(".scrolls")].map((e) => ({ left: e.scrollLeft, top: e.scrollTop }));
  parent.replaceChildren(...nodes);
  parent.querySelectorAll(".scrolls").forEach((e, i) => e.scrollTo(scrolled[i]));
  const successor = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (successor instanceof HTMLElement) {
    successor.focus({ preventScroll: true });
  }
}

/** @param {string} id */
export function byID(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function card(title, ...children) {
  return html("section", { class: "card" }, html("h2", {}, title), ...children);
}

/**
 * @param {string} text
 * @param {string} tone
 */
export function pill(text, tone = "muted") {
  return html("span", { class: `pill ${tone}` }, text);
}

/** @param {[label: string, value: string, tone?: string][]} figures */
export function tiles(figures) {
  return figures.map(([label, value, tone]) => html("div", { class: "card" }, html("span", { class: "muted" }, label), html("strong", { class: tone }, value)));
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {[heading: string, cell: (row: Row) => Child, classes?: string][]} columns
 */
export function table(rows, columns) {
  const head = html("tr", {}, ...columns.map(([heading, , classes]) => html("th", { scope: "col", class: classes }, heading)));
  const body = rows.map((row) => html("tr", {}, ...columns.map(([, cell, classes]) => html("td", { class: classes }, cell(row)))));
  return html("div", { class: "scrolls" }, html("table", {}, html("thead", {}, head), html("tbody", {}, ...body)));
}
