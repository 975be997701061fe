// The first page: what happened while the person was away, and what needs them.

import { get, path } from "../api.js";
import { ApprovalCards, CampaignRow, VerdictCard } from "../cards.js";
import { dollars, plural } from "../format.js";
import { h } from "../preact.js";
import { Prose } from "../prose.js";
import { useHub, useIsOperator } from "../state.js";
import { Badge, Empty, Heading, List, Meta, Row, Section, Time } from "../widgets.js";

/** @import { PageLoader } from "../router.js" */
/** @import { CampaignSummary, VerdictSummary } from "../types.js" */

/**
 * @typedef {object} TurnSummary
 * @property {number} id
 * @property {string} session_id
 * @property {string} prompt
 * @property {string} answer
 * @property {string} status
 * @property {string} name Who asked.
 * @property {string} address
 * @property {string} created_at
 * @property {string | null} finished_at
 */

/** @typedef {{ id: string, kind: string, text: string, failures: number }} FailingJob */
/** @typedef {{ usd: number, turns: number, unpriced: number, limit: number | null }} Spend */
/** @typedef {{ name: string, is_up: boolean, problem: string }} Channel */
/** @typedef {{ name: string, capacity: number, turns: number, agents: string[], draining: boolean }} Worker */
/** @typedef {{ workers: Worker[], waiting: number, problem: string }} Workers */

/**
 * @typedef {object} Overview
 * @property {CampaignSummary[]} campaigns Those that have not ended.
 * @property {CampaignSummary[]} ended
 * @property {FailingJob[]} jobs
 * @property {(VerdictSummary & { request: string })[]} verdicts
 * @property {TurnSummary[]} working
 * @property {TurnSummary[]} finished
 * @property {Spend} spend
 * @property {Channel[]} channels
 * @property {Workers | null} workers It is null on a hub that does its work itself.
 */

/** @param {CampaignSummary} campaign */
const isStuck = ({ status, notice }) => status === "parked" || notice.length > 0;

/** @type {PageLoader} */
export async function loadOverview() {
  /** @type {Overview} */
  const overview = await get("dashboard/overview");
  return h(OverviewPage, overview);
}

/** @param {Overview} props */
function OverviewPage({ campaigns, ended, jobs, verdicts, working, finished, spend, channels, workers }) {
  const { approvals } = useHub();
  const stuck = campaigns.filter(isStuck);
  const running = campaigns.filter((campaign) => !isStuck(campaign));
  const waitingCount = approvals.length + stuck.length + jobs.length;
  const runningCount = running.length + working.length;
  const downCount = channels.filter((channel) => !channel.is_up).length;
  const sentences = [
    describeWaiting(waitingCount),
    runningCount > 0 && `${runningCount} under way.`,
    downCount > 0 && `${plural(downCount, "channel")} down.`,
    workers?.workers.length === 0 && "No worker is at work.",
  ];
  const lead = h("p", { class: "lead" }, sentences.filter(Boolean).join(" "));
  const waitingCards = [
    h(ApprovalCards, { approvals }),
    stuck.map((campaign) => h(StuckCampaignCard, { key: campaign.id, campaign })),
    jobs.map((job) => h(FailingJobCard, { key: job.id, job })),
  ];
  const verdictCards = verdicts.map((verdict) => {
    const title = [verdict.request, verdict.heading].filter(Boolean).join(" · ");
    return h(VerdictCard, { key: verdict.id, verdict, title, maxPages: 1 });
  });
  const hasFinished = ended.length + finished.length > 0;
  const finishedWork = hasFinished ? h(WorkList, { campaigns: ended, turns: finished }) : h(NoWorkYet, null);
  return [
    h(Heading, { title: "While you were away", under: lead }),
    h(
      "div",
      { class: "columns" },
      h(
        "div",
        null,
        waitingCount > 0 && h(Section, { key: "waiting", title: "Needs you" }, waitingCards),
        runningCount > 0 &&
          h(Section, { key: "running", title: "Under way" }, h(WorkList, { campaigns: running, turns: working })),
        verdicts.length > 0 && h(Section, { key: "verdicts", title: "Latest proof" }, verdictCards),
        h(Section, { key: "finished", title: "Finished" }, finishedWork),
      ),
      h(
        "div",
        null,
        h(Section, { title: "Spent today" }, h(SpendCard, spend)),
        workers && h(Section, { title: "Workers" }, h(WorkerList, workers)),
        h(Section, { title: "Channels" }, h(ChannelList, { channels })),
      ),
    ),
  ];
}

/** @param {number} count */
function describeWaiting(count) {
  if (count === 0) return "Nothing needs you.";
  return count === 1 ? "1 thing needs you." : `${plural(count, "thing")} need you.`;
}

/** @param {{ campaign: CampaignSummary }} props */
function StuckCampaignCard({ campaign: { id, title, status, workspace, notice } }) {
  const href = path`#/campaigns/${id}`;
  // The notice's first line is left out, as it says only what the card's title does.
  const why = status === "planning" ? h("p", null, "Its plan waits for you.") : h(Prose, { blocks: notice.slice(1) });
  return h(
    "article",
    { class: "card needs" },
    h("div", { class: "line" }, h("a", { class: "title grows", href }, title), h(Badge, { status })),
    h(Meta, { items: ["Campaign", workspace] }),
    why,
    h("div", { class: "actions" }, h("a", { class: "button", href }, "Look and decide")),
  );
}

/** @param {{ job: FailingJob }} props */
function FailingJobCard({ job: { id, kind, text, failures } }) {
  const link = h("a", { class: "title grows", href: path`#/schedules/${id}` }, text || kind);
  return h(
    "article",
    { class: "card needs" },
    h("div", { class: "line" }, link, h(Badge, { status: "paused" })),
    h(Meta, { items: ["Schedule", `${plural(failures, "failure")} in a row`] }),
  );
}

/** @param {{ campaigns: CampaignSummary[], turns: TurnSummary[] }} props */
function WorkList({ campaigns, turns }) {
  return h(
    List,
    null,
    campaigns.map((campaign) => h(CampaignRow, { key: campaign.id, campaign })),
    turns.map((turn) => h(TurnRow, { key: turn.id, turn })),
  );
}

/** @param {{ turn: TurnSummary }} props */
function TurnRow({ turn: { session_id, prompt, answer, status, name, address, created_at, finished_at } }) {
  const { approvals } = useHub();
  const isWaiting = status === "running" && approvals.some(({ session }) => session === session_id);
  return h(Row, {
    title: prompt || "A turn",
    href: path`#/sessions/${session_id}`,
    under: [
      answer && h("p", { class: "gist" }, answer),
      h(Meta, { items: [address, name, h(Time, { at: finished_at ?? created_at })] }),
    ],
    beside: h(Badge, { status: isWaiting ? "waiting" : status }),
  });
}

function NoWorkYet() {
  const isOperator = useIsOperator();
  const chat = isOperator ? h("a", { href: "#/chat" }, "the chat") : "your chat";
  return h(Empty, { title: "No work yet" }, "Ask for something in ", chat, ".");
}

/** @param {Spend} props */
function SpendCard({ usd, turns, unpriced, limit }) {
  return h(
    "div",
    { class: "card" },
    h("p", { class: "figure" }, dollars(usd), limit ? h("span", null, ` of ${dollars(limit)}`) : null),
    limit ? h(BudgetMeter, { share: Math.min(usd / limit, 1) }) : null,
    h(Meta, { items: [plural(turns, "turn"), !limit && "no daily budget"] }),
    unpriced > 0 && h(Meta, { items: [`No cost was reported for ${unpriced}`] }),
    h("a", { href: "#/cost" }, "Cost by day"),
  );
}

/** @param {{ share: number }} props */
function BudgetMeter({ share }) {
  const bar = h("span", { class: share < 0.8 ? "busy" : "bad", style: { width: `${share * 100}%` } });
  return h("div", { class: "meter" }, bar);
}

/** @param {Workers} props */
function WorkerList({ workers, waiting, problem }) {
  const temporalRow =
    problem &&
    h(Row, { title: "Temporal", under: h("p", { class: "meta" }, problem), beside: h(Badge, { status: "down" }) });
  const rows = workers.map(({ name, capacity, turns, agents, draining }) =>
    h(Row, {
      key: name,
      title: name,
      under: [h(Meta, { items: [`${turns} of ${plural(capacity, "turn")}`] }), h(Meta, { items: [agents.join(", ")] })],
      beside: h(Badge, { status: draining ? "draining" : "connected" }),
    }),
  );
  const nothing = h(Empty, { title: "No worker yet" }, h("code", null, "nightdesk worker"), " starts one.");
  return [
    temporalRow || rows.length > 0 ? h(List, null, temporalRow, rows) : nothing,
    waiting > 0 && h(Meta, { items: [`${plural(waiting, "turn")} waiting for a worker`] }),
  ];
}

/** @param {{ channels: Channel[] }} props */
function ChannelList({ channels }) {
  if (channels.length === 0) {
    return h(
      Empty,
      { title: "No chat platform yet" },
      h("code", null, "nightdesk init"),
      " connects your team's chat.",
    );
  }
  const rows = channels.map(({ name, is_up, problem }) =>
    h(Row, {
      key: name,
      title: name,
      under: problem && h("p", { class: "meta" }, problem),
      beside: h(Badge, { status: is_up ? "connected" : "down" }),
    }),
  );
  return h(List, null, rows);
}
