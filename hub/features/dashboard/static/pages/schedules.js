// Work that starts by itself: cron jobs, heartbeats, nudges and watches.

import { get, path, post } from "../api.js";
import { h } from "../dom.js";
import { capital, counted, dollars, exactly } from "../format.js";
import { hasRole } from "../live.js";
import * as ui from "../widgets.js";

const MOST_SHOWN = 200;
const GROUPS = [
  ["Cron jobs", ["prompt", "campaign", "verify"], '!cron add "0 9 * * 1-5" summarise the open pull requests'],
  ["Heartbeat", ["heartbeat"], "!heartbeat add check that the nightly build is green"],
  ["Nudges", ["nudge"], "!nudge get the test suite to pass"],
  ["Watches", ["watch"], "!watch https://example.org/health"],
];

const nameOf = ({ text, kind }) => text || capital(kind);

function controls(shown) {
  const act = (action) => post(path`jobs/${shown.id}/${action}`);
  const save = () => act("remove");
  const remove = () => ui.ask({ title: "Remove this job?", text: nameOf(shown), verb: "Remove", save });
  if (shown.status === "ended" || !hasRole("approver")) return null;
  return ui.actions(
    ui.button("Run now", () => act("run").then(() => ui.toast("It runs now, and answers where it was set up."))),
    shown.status === "active" ? ui.button("Pause", () => act("pause")) : ui.button("Resume", () => act("resume")),
    ui.button("Remove", remove),
  );
}

function facts({ status, schedule, workspace, address, next_at, runs }) {
  const next = status === "active" && next_at && ["next ", ui.time(next_at)];
  return ui.meta(ui.badge(status), schedule && ui.code(schedule), workspace, address, counted(runs, "run"), next);
}

export async function schedules({ query }) {
  const isAll = query.has("all");
  const after = query.get("after") ?? "";
  const { jobs, next } = await get(path`jobs?all=${isAll ? 1 : ""}&after=${after}`);
  const onward = jobs.length > MOST_SHOWN ? jobs[MOST_SHOWN - 1].id : next;
  const jobRow = (each) => {
    const href = path`#/schedules/${each.id}`;
    return ui.row({ key: each.id, href, title: nameOf(each), under: facts(each), beside: controls(each) });
  };
  const group = ([title, kinds, example]) => {
    const own = jobs.slice(0, MOST_SHOWN).filter(({ kind }) => kinds.includes(kind));
    const none = h("p.none", "None here. Write in chat: ", ui.code(example));
    return ui.section(title, own.length ? ui.list(own.map(jobRow)) : none);
  };
  return [
    ui.heading("Schedules"),
    ui.tabs("Which jobs", [["current", "#/schedules"], ["all", "#/schedules?all"]], isAll ? "all" : "current"),
    GROUPS.map(group),
    onward && h("a.button", { href: path`#/schedules?after=${onward}` + (isAll ? "&all" : "") }, "More jobs"),
  ];
}

export async function job({ parts: [id] }) {
  const shown = await get(path`jobs/${id}`);
  const run = ({ number, status, started_at, late, by_hand, detail, cost_usd, campaign }) => [
    number,
    ui.badge(status),
    exactly(started_at) + (late ? ", late" : "") + (by_hand ? ", by hand" : ""),
    [detail, campaign && [" ", h("a", { href: path`#/campaigns/${campaign}` }, "Its campaign")]],
    cost_usd !== null && dollars(cost_usd),
  ];
  const history = shown.history.length
    ? ui.table("Runs", ["Run", "Result", "Started", "Detail", "Cost"], shown.history.map(run))
    : ui.empty("It has not run yet", "Each run is listed here with its result.");
  const about = ui.meta(shown.owner && `Set up by ${shown.owner}`, shown.zone, `${shown.mode} mode`, shown.reason);
  return [
    ui.heading(`Job ${shown.id}`, { back: ["Schedules", "#/schedules"], under: facts(shown), beside: controls(shown) }),
    h(".card", h("p.text", nameOf(shown)), about),
    ui.section("History", history),
  ];
}
