// Cost by day and workspace.

import { get } from "../api.js";
import { h } from "../dom.js";
import { counted, dollars } from "../format.js";
import { empty, heading, section, table } from "../widgets.js";

const COLOURS = 6;
const FRESH_FOR = 20_000;
const sum = (rows, name = "usd") => rows.reduce((total, row) => total + row[name], 0);
const dayName = (day) => new Date(`${day}T12:00`).toLocaleDateString("en", { month: "short", day: "numeric" });

/** The least round number that is no smaller. */
function ceiling(amount) {
  const unit = 10 ** Math.floor(Math.log10(amount));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= amount);
}

function chart(days, names) {
  const top = ceiling(Math.max(0.04, ...days.map((day) => sum(day.workspaces))));
  const colour = (name) => `series-${names.indexOf(name) % COLOURS}`;
  const piece = ({ workspace, usd }) => h(`span.${colour(workspace)}`, { style: { height: `${(usd / top) * 100}%` } });
  const bar = ({ day, workspaces }) => {
    const title = [dayName(day), ...workspaces.map(({ workspace, usd }) => `${workspace}: ${dollars(usd)}`)].join("\n");
    return h(".bar", { title }, workspaces.toSorted((a, b) => a.workspace.localeCompare(b.workspace)).map(piece));
  };
  return h(
    ".card",
    h("p.legend", names.map((name) => h("span", h(`i.${colour(name)}`), name))),
    h(
      ".chart",
      { role: "img", "aria-label": "Cost by day and workspace. The table below has the same figures." },
      h(".scale", [top, top / 2, 0].map((amount) => h("span", dollars(amount)))),
      h(".bars", days.map(bar)),
      h(".days", [days[0], days[days.length >> 1], days.at(-1)].map(({ day }) => h("span", dayName(day)))),
    ),
  );
}

export async function cost(context) {
  // Adding up a month is too much work to repeat at each change.
  if (Date.now() - (context.readAt ?? 0) > FRESH_FOR) {
    Object.assign(context, { totals: await get("dashboard/cost"), readAt: Date.now() });
  }
  const { days, limit, zone } = context.totals;
  const rows = days.flatMap((day) => day.workspaces);
  if (!rows.length) return [heading("Cost"), empty("Nothing spent yet", "What agents report is charted here by day.")];
  const names = [...new Set(rows.map((row) => row.workspace))].sort();
  const unpriced = sum(rows, "turns") - sum(rows, "priced");
  const tile = (label, count, after) => {
    const total = sum(days.slice(-count).flatMap((day) => day.workspaces));
    return h(".card", h("p.meta", label), h("p.figure", dollars(total), after && h("span", after)));
  };
  const line = ({ day, workspaces }) => [
    dayName(day),
    ...names.map((name) => dollars(sum(workspaces.filter((row) => row.workspace === name)))),
    sum(workspaces, "turns"),
    h("strong", dollars(sum(workspaces))),
  ];
  const gap = unpriced ? ` No cost was reported for ${counted(unpriced, "turn")}.` : "";
  const busyDays = days.filter((day) => day.workspaces.length).reverse();
  return [
    heading("Cost", { under: h("p.lead", `As the agents report it, by day in ${zone}.${gap}`) }),
    h(".tiles", tile("Today", 1, limit && ` of ${dollars(limit)}`), tile("7 days", 7), tile("30 days", 30)),
    chart(days, names),
    section("By day", table("Cost by day", ["Day", ...names, "Turns", "Total"], busyDays.map(line))),
  ];
}
