// The small components that pages are laid out with.

import { capitalize, exactTime, relativeTime } from "./format.js";
import { h } from "./preact.js";

/** @import { ComponentChildren } from "preact" */

/** @typedef {{ label: string, href: string }} Link */

const STATUSES_BY_TONE = {
  good: ["passed", "completed", "active", "done", "connected"],
  bad: ["failed", "down"],
  warn: ["parked", "blocked", "unknown", "paused", "draining", "waiting"],
  busy: ["running", "verifying", "planning", "queued", "working"],
};

/**
 * Gives the CSS class that colours a status.
 * @param {string} status
 */
export function toneOf(status) {
  for (const [tone, statuses] of Object.entries(STATUSES_BY_TONE)) {
    if (statuses.includes(status)) return tone;
  }
  return "plain";
}

/** @param {{ status: string, label?: string }} props */
export function Badge({ status, label = capitalize(status) }) {
  return h("span", { class: `badge ${toneOf(status)}` }, label);
}

/** @param {{ at: string }} props */
export function Time({ at }) {
  return h("time", { dateTime: at, title: exactTime(at) }, relativeTime(at));
}

/**
 * A line of small facts with dots between them. Those that are empty or false are left out.
 * @param {{ items: ComponentChildren[] }} props
 */
export function Meta({ items }) {
  const shown = items.filter(Boolean).map((item) => h("span", null, item));
  return h("p", { class: "meta" }, shown);
}

/**
 * Stands in for a list that has nothing in it. The children say how something gets there.
 * @param {{ title: string, children?: ComponentChildren }} props
 */
export function Empty({ title, children }) {
  return h("div", { class: "empty" }, h("p", { class: "heading" }, title), h("p", null, children));
}

/**
 * A row of buttons. With none, it takes no room.
 * @param {{ children?: ComponentChildren }} props
 */
export function Actions({ children }) {
  const hasButtons = [children].flat(2).some(Boolean);
  return hasButtons ? h("div", { class: "actions" }, children) : null;
}

/** @param {{ title: string, children?: ComponentChildren }} props */
export function Section({ title, children }) {
  return h("section", null, h("h2", null, title), children);
}

/**
 * The top of a page.
 * @param {{ title: string, back?: Link, under?: ComponentChildren, beside?: ComponentChildren }} props
 */
export function Heading({ title, back, under, beside }) {
  const backLink = back && h("a", { class: "back", href: back.href }, `← ${back.label}`);
  return h("div", { class: "top" }, h("div", null, backLink, h("h1", null, title), under), beside);
}

/** @param {{ children?: ComponentChildren }} props */
export function List({ children }) {
  return h("ul", { class: "card rows" }, children);
}

/**
 * An item of a List. With `href`, the whole row is a link.
 * @param {{ title: ComponentChildren, href?: string, under?: ComponentChildren, beside?: ComponentChildren }} props
 */
export function Row({ title, href, under, beside }) {
  const name = href ? h("a", { class: "title covers", href }, title) : h("p", { class: "title" }, title);
  return h("li", { class: "row" }, h("div", { class: "grows" }, name, under), beside);
}

/** @param {{ label: string, names: string[], current: string, hrefOf: (name: string) => string }} props */
export function Tabs({ label, names, current, hrefOf }) {
  const links = names.map((name) =>
    h("a", { href: hrefOf(name), "aria-current": name === current ? "page" : undefined }, capitalize(name)),
  );
  return h("nav", { class: "tabs", "aria-label": label }, links);
}

/** @param {{ label: string, columns: string[], rows: ComponentChildren[][] }} props */
export function Table({ label, columns, rows }) {
  const headers = columns.map((column) => h("th", { scope: "col" }, column));
  const body = rows.map((row) => {
    const cells = row.map((cell) => h("td", null, cell));
    return h("tr", null, cells);
  });
  return h(
    "div",
    { class: "card scrolls", tabIndex: 0, role: "group", "aria-label": label },
    h("table", null, h("thead", null, h("tr", null, headers)), h("tbody", null, body)),
  );
}
