// Strings only ever become text nodes here, so no name can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => void)>} Attributes */

/** @type {WeakMap<EventTarget, Attributes>} what each element was last described with, for its listeners */
const described = new WeakMap();

/** @param {Event} event */
function dispatch(event) {
  const listener = event.currentTarget && described.get(event.currentTarget)?.[event.type];
  if (typeof listener === "function") {
    listener(event);
  }
}

/**
 * @param {Element} element
 * @param {Attributes} attributes
 */
function listen(element, attributes) {
  described.set(element, attributes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, dispatch);
    }
  }
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function complete(element, attributes, children) {
  listen(element, attributes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value !== "function" && value !== undefined && value !== false) {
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
 * Makes what an element holds look like the children, in place, so that a click under way, the focus, what was typed and what was scrolled all survive.
 * A child updates the old one with its tag and its data-key, and is then thrown away: keep no reference to it. Give a key to whatever may move or come and go.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  updateChildren(parent, present(children).map((child) => (typeof child === "string" ? new Text(child) : child)));
  // An element that is moved loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/** @param {Node} node */
function identityOf(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key")}` : node.nodeName;
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function updateChildren(parent, wanted) {
  const unused = Map.groupBy(parent.childNodes, identityOf);
  const nodes = wanted.map((next) => {
    const old = unused.get(identityOf(next))?.shift();
    return old ? update(old, next) : next;
  });
  for (const node of [...unused.values()].flat()) {
    node.remove();
  }
  let place = parent.firstChild;
  for (const node of nodes) {
    if (node === place) {
      place = place.nextSibling;
    } else {
      parent.insertBefore(node, place);
    }
  }
}

/**
 * @param {Node} old
 * @param {Node} next
 */
function update(old, next) {
  if (old instanceof Element && next instanceof Element) {
    updateAttributes(old, next);
    listen(old, described.get(next) ?? {});
    updateChildren(old, [...next.childNodes]);
  } else if (old.nodeValue !== next.nodeValue) {
    old.nodeValue = next.nodeValue;
  }
  return old;
}

/**
 * @param {Element} old
 * @param {Element} next
 */
function updateAttributes(old, next) {
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    // Whether details are open is up to the reader.
    if (name === "open" || value === old.getAttribute(name)) {
      continue;
    }
    if (value === null) {
      old.removeAttribute(name);
    } else if (name === "style") {
      // The content security policy forbids setting the attribute.
      /** @type {HTMLElement} */ (old).style.cssText = value;
    } else {
      old.setAttribute(name, value);
    }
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
  return html("section", { class: "card", "data-key": title }, html("h2", {}, title), ...children);
}

/**
 * @param {string} label is its key too, so a refresh never turns one button into another
 * @param {() => unknown} click
 * @param {Attributes} [attributes]
 */
export function button(label, click, attributes = {}) {
  return html("button", { type: "button", "data-key": label, click, ...attributes }, label);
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
 * @param {(row: Row) => string} [keyOf] for rows that hold a link or a button
 */
export function table(rows, columns, keyOf) {
  const head = html("tr", {}, ...columns.map(([heading, , classes]) => html("th", { scope: "col", class: classes }, heading)));
  const body = rows.map((row) => html("tr", { "data-key": keyOf?.(row) }, ...columns.map(([, cell, classes]) => html("td", { class: classes }, cell(row)))));
  return html("div", { class: "scrolls" }, html("table", {}, html("thead", {}, head), html("tbody", {}, ...body)));
}
