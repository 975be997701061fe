// Cost by day and workspace.

import { get } from "../api.js";
import { dollars, plural } from "../format.js";
import { h } from "../preact.js";
import { Empty, Heading, Section, Table } from "../widgets.js";

/** @import { PageLoader, Visit } from "../router.js" */

/**
 * What one workspace spent on one day. `priced` counts the turns for which the agent reported a cost.
 * @typedef {{ workspace: string, usd: number, turns: number, priced: number }} Spending
 */

/** @typedef {{ day: string, workspaces: Spending[] }} Day */
/** @typedef {{ days: Day[], limit: number | null, zone: string }} Costs */

const COLOURS = 6;
const FRESH_FOR_MS = 20_000;

/**
 * Adding up a month is too much work for the hub to repeat at each change.
 * @type {WeakMap<Visit, { costs: Costs, readAt: number }>}
 */
const cache = new WeakMap();

/** @type {(rows: Spending[], field: "usd" | "turns" | "priced") => number} */
const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

/** @param {string} day */
const dayName = (day) => new Date(`${day}T12:00`).toLocaleDateString("en", { month: "short", day: "numeric" });

/**
 * Gives the least round number that is no smaller than the amount.
 * @param {number} amount
 */
function roundUp(amount) {
  const unit = 10 ** Math.floor(Math.log10(amount));
  const steps = [1, 2, 4, 6, 8].find((step) => step * unit >= amount) ?? 10;
  return steps * unit;
}

/** @type {PageLoader} */
export async function loadCost(visit) {
  let cached = cache.get(visit);
  if (!cached || Date.now() - cached.readAt > FRESH_FOR_MS) {
    cached = { costs: await get("dashboard/cost"), readAt: Date.now() };
    cache.set(visit, cached);
  }
  return h(CostPage, cached.costs);
}

/** @param {Costs} props */
function CostPage({ days, limit, zone }) {
  const rows = days.flatMap((day) => day.workspaces);
  if (rows.length === 0) {
    return [
      h(Heading, { title: "Cost" }),
      h(Empty, { title: "Nothing spent yet" }, "What agents report is charted here by day."),
    ];
  }
  const names = [...new Set(rows.map((row) => row.workspace))].sort();
  const unpriced = sum(rows, "turns") - sum(rows, "priced");
  const caveat = unpriced > 0 ? ` No cost was reported for ${plural(unpriced, "turn")}.` : "";
  const lead = h("p", { class: "lead" }, `As the agents report it, by day in ${zone}.${caveat}`);
  return [
    h(Heading, { title: "Cost", under: lead }),
    h(
      "div",
      { class: "tiles" },
      h(Total, { label: "Today", days: days.slice(-1), limit }),
      h(Total, { label: "7 days", days: days.slice(-7) }),
      h(Total, { label: "30 days", days: days.slice(-30) }),
    ),
    h(Chart, { days, names }),
    h(Section, { title: "By day" }, h(CostTable, { days, names })),
  ];
}

/** @param {{ label: string, days: Day[], limit?: number | null }} props */
function Total({ label, days, limit }) {
  const rows = days.flatMap((day) => day.workspaces);
  const budget = limit ? h("span", null, ` of ${dollars(limit)}`) : null;
  return h(
    "div",
    { class: "card" },
    h("p", { class: "meta" }, label),
    h("p", { class: "figure" }, dollars(sum(rows, "usd")), budget),
  );
}

/** @param {{ days: Day[], names: string[] }} props */
function Chart({ days, names }) {
  const top = roundUp(Math.max(0.04, ...days.map((day) => sum(day.workspaces, "usd"))));
  /** @param {string} name */
  const colourOf = (name) => `series-${names.indexOf(name) % COLOURS}`;
  const legend = names.map((name) => h("span", null, h("i", { class: colourOf(name) }), name));
  const scale = [top, top / 2, 0].map((amount) => h("span", null, dollars(amount)));
  const bars = days.map((day) => h(Bar, { day, top, colourOf }));
  const labelledDays = [days[0], days[Math.floor(days.length / 2)], days[days.length - 1]];
  const labels = labelledDays.map(({ day }) => h("span", null, dayName(day)));
  return h(
    "div",
    { class: "card" },
    h("p", { class: "legend" }, legend),
    h(
      "div",
      { class: "chart", role: "img", "aria-label": "Cost by day and workspace. The table below has the same figures." },
      h("div", { class: "scale" }, scale),
      h("div", { class: "bars" }, bars),
      h("div", { class: "days" }, labels),
    ),
  );
}

/** @param {{ day: Day, top: number, colourOf: (workspace: string) => string }} props */
function Bar({ day, top, colourOf }) {
  const amounts = day.workspaces.map(({ workspace, usd }) => `${workspace}: ${dollars(usd)}`);
  const pieces = day.workspaces
    .toSorted((one, other) => one.workspace.localeCompare(other.workspace))
    .map(({ workspace, usd }) => h("span", { class: colourOf(workspace), style: { height: `${(usd / top) * 100}%` } }));
  return h("div", { class: "bar", title: [dayName(day.day), ...amounts].join("\n") }, pieces);
}

/** @param {{ days: Day[], names: string[] }} props */
function CostTable({ days, names }) {
  const busyDays = days.filter((day) => day.workspaces.length > 0).reverse();
  const rows = busyDays.map(({ day, workspaces }) => {
    const amounts = names.map((name) => {
      const own = workspaces.filter((row) => row.workspace === name);
      return dollars(sum(own, "usd"));
    });
    return [dayName(day), ...amounts, sum(workspaces, "turns"), h("strong", null, dollars(sum(workspaces, "usd")))];
  });
  return h(Table, { label: "Cost by day", columns: ["Day", ...names, "Turns", "Total"], rows });
}
