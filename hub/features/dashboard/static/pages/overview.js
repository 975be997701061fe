// What happened while I was away, and what needs me?

import { get, path } from "../api.js";
import { approvalCard, campaignRow, verdictCard } from "../cards.js";
import { h } from "../dom.js";
import { counted, dollars } from "../format.js";
import { state } from "../live.js";
import { badge, code, empty, heading, list, meta, prose, row, section, time } from "../widgets.js";

function parkedCard({ id, title, status, workspace, notice }) {
  const link = h("a.title.grows", { href: path`#/campaigns/${id}` }, title);
  const onward = h(".actions", h("a.button", { href: path`#/campaigns/${id}` }, "Look and decide"));
  // A notice's first line says only what this card's own does.
  const why = status === "planning" ? h("p", "Its plan waits for you.") : prose(notice.slice(1));
  const about = meta("Campaign", workspace);
  return h("article.card.needs", { key: id }, h(".line", link, badge(status)), about, why, onward);
}

function failingCard({ id, kind, text, failures }) {
  const link = h("a.title.grows", { href: path`#/schedules/${id}` }, text || kind);
  const about = meta("Schedule", `${counted(failures, "failure")} in a row`);
  return h("article.card.needs", { key: id }, h(".line", link, badge("paused")), about);
}

function turnRow({ id, session_id, prompt, answer, status, name, address, created_at, finished_at }) {
  const under = [answer && h("p.gist", answer), meta(address, name, time(finished_at ?? created_at))];
  const href = path`#/sessions/${session_id}`;
  const waits = status === "running" && state.approvals.some(({ session }) => session === session_id);
  return row({ key: id, href, title: prompt || "A turn", under, beside: badge(waits ? "waiting" : status) });
}

function proofCard(verdict) {
  const title = [verdict.request, verdict.heading].filter(Boolean).join(" · ") || undefined;
  return verdictCard(verdict, { title, most: 1 });
}

function spendCard({ usd, turns, unpriced, limit }) {
  const share = limit && Math.min(usd / limit, 1);
  return h(
    ".card",
    h("p.figure", dollars(usd), limit && h("span", ` of ${dollars(limit)}`)),
    limit && h(".meter", h(`span.${share < 0.8 ? "busy" : "bad"}`, { style: { width: `${share * 100}%` } })),
    meta(counted(turns, "turn"), !limit && "no daily budget"),
    unpriced > 0 && meta(`No cost was reported for ${unpriced}`),
    h("a", { href: "#/cost" }, "Cost by day"),
  );
}

function channelRow({ name, is_up, problem }) {
  const beside = badge(is_up ? "connected" : "down");
  return row({ key: name, title: name, under: problem && h("p.meta", problem), beside });
}

function workerRow({ name, capacity, turns, agents, draining }) {
  const under = [meta(`${turns} of ${counted(capacity, "turn")}`), meta(agents.join(", "))];
  return row({ key: name, title: name, under, beside: badge(draining ? "draining" : "connected") });
}

function workersSection({ workers, waiting, problem }) {
  const under = h("p.meta", problem);
  const temporal = problem ? [row({ key: "/", title: "Temporal", under, beside: badge("down") })] : [];
  const rows = [...temporal, ...workers.map(workerRow)];
  return section("Workers", [
    rows.length ? list(rows) : empty("No worker yet", code("nightdesk worker"), " starts one."),
    waiting > 0 && meta(`${counted(waiting, "turn")} waiting for a worker`),
  ]);
}

export async function overview() {
  const { campaigns, jobs, verdicts, working, finished, ended, spend, channels, workers } =
    await get("dashboard/overview");
  const isStuck = ({ status, notice }) => status === "parked" || notice.length > 0;
  const needs = [state.approvals.map(approvalCard), campaigns.filter(isStuck).map(parkedCard), jobs.map(failingCard)];
  const count = needs.flat().length;
  const underWay = [...campaigns.filter((each) => !isStuck(each)).map(campaignRow), ...working.map(turnRow)];
  const done = [...ended.map(campaignRow), ...finished.map(turnRow)];
  const down = channels.filter((channel) => !channel.is_up).length;
  const summary = [
    count ? `${counted(count, "thing")} ${count === 1 ? "needs" : "need"} you.` : "Nothing needs you.",
    underWay.length > 0 && `${underWay.length} under way.`,
    down > 0 && `${counted(down, "channel")} down.`,
    workers?.workers.length === 0 && "No worker is at work.",
  ];
  const start = state.viewer.is_operator ? h("a", { href: "#/chat" }, "the chat") : "your chat";
  return [
    heading("While you were away", { under: h("p.lead", summary.filter(Boolean).join(" ")) }),
    h(
      ".columns",
      h(
        "div",
        count > 0 && section("Needs you", needs),
        underWay.length > 0 && section("Under way", list(underWay)),
        verdicts.length > 0 && section("Latest proof", verdicts.map(proofCard)),
        section("Finished", done.length ? list(done) : empty("No work yet", "Ask for something in ", start, ".")),
      ),
      h(
        "div",
        section("Spent today", spendCard(spend)),
        workers && workersSection(workers),
        section(
          "Channels",
          channels.length
            ? list(channels.map(channelRow))
            : empty("No chat platform yet", code("nightdesk init"), " connects your team's chat."),
        ),
      ),
    ),
  ];
}
