// Work that starts by itself: cron jobs, heartbeats, nudges and watches.

import { get, path, post } from "../api.js";
import { Button } from "../button.js";
import { openForm } from "../dialogs.js";
import { capitalize, dollars, exactTime, plural } from "../format.js";
import { h } from "../preact.js";
import { useIsApprover } from "../state.js";
import { showToast } from "../toasts.js";
import { Actions, Badge, Empty, Heading, List, Meta, Row, Section, Table, Tabs, Time } from "../widgets.js";

/** @import { PageLoader } from "../router.js" */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string} kind
 * @property {string} text
 * @property {string} status
 * @property {string} schedule
 * @property {string} workspace
 * @property {string} address
 * @property {string | null} next_at
 * @property {number} runs
 * @property {string} owner
 * @property {string} zone
 * @property {string} mode
 * @property {string} reason Why it is paused or has ended.
 */

/**
 * @typedef {object} Run
 * @property {number} number
 * @property {string} status
 * @property {string} started_at
 * @property {boolean} late
 * @property {boolean} by_hand
 * @property {string} detail
 * @property {number | null} cost_usd
 * @property {string | null} campaign
 */

const PAGE_SIZE = 200;
const GROUPS = [
  {
    title: "Cron jobs",
    kinds: ["prompt", "campaign", "verify"],
    example: '!cron add "0 9 * * 1-5" summarise the open pull requests',
  },
  { title: "Heartbeat", kinds: ["heartbeat"], example: "!heartbeat add check that the nightly build is green" },
  { title: "Nudges", kinds: ["nudge"], example: "!nudge get the test suite to pass" },
  { title: "Watches", kinds: ["watch"], example: "!watch https://example.org/health" },
];

/** @param {Job} job */
const nameOf = ({ text, kind }) => text || capitalize(kind);

/** @type {PageLoader} */
export async function loadSchedules({ query }) {
  const showsAll = query.has("all");
  const after = query.get("after") ?? "";
  /** @type {{ jobs: Job[], next: string | null }} */
  const { jobs, next } = await get(path`jobs?all=${showsAll ? 1 : ""}&after=${after}`);
  const nextAfter = jobs.length > PAGE_SIZE ? jobs[PAGE_SIZE - 1].id : next;
  return h(SchedulesPage, { jobs: jobs.slice(0, PAGE_SIZE), showsAll, nextAfter });
}

/** @param {{ jobs: Job[], showsAll: boolean, nextAfter: string | null }} props */
function SchedulesPage({ jobs, showsAll, nextAfter }) {
  const sections = GROUPS.map(({ title, kinds, example }) => {
    const rows = jobs.filter(({ kind }) => kinds.includes(kind)).map((job) => h(JobRow, { key: job.id, job }));
    const nothing = h("p", { class: "none" }, "None here. Write in chat: ", h("code", null, example));
    return h(Section, { title }, rows.length > 0 ? h(List, null, rows) : nothing);
  });
  const filter = showsAll ? "&all" : "";
  return [
    h(Heading, { title: "Schedules" }),
    h(Tabs, {
      label: "Which jobs",
      names: ["current", "all"],
      current: showsAll ? "all" : "current",
      hrefOf: (name) => (name === "all" ? "#/schedules?all" : "#/schedules"),
    }),
    sections,
    nextAfter && h("a", { class: "button", href: path`#/schedules?after=${nextAfter}` + filter }, "More jobs"),
  ];
}

/** @param {{ job: Job }} props */
function JobRow({ job }) {
  const href = path`#/schedules/${job.id}`;
  return h(Row, { title: nameOf(job), href, under: h(JobFacts, { job }), beside: h(JobButtons, { job }) });
}

/** @param {{ job: Job }} props */
function JobFacts({ job: { status, schedule, workspace, address, next_at, runs } }) {
  const nextRun = status === "active" && next_at && ["next ", h(Time, { at: next_at })];
  return h(Meta, {
    items: [
      h(Badge, { status }),
      schedule && h("code", null, schedule),
      workspace,
      address,
      plural(runs, "run"),
      nextRun,
    ],
  });
}

/** @param {{ job: Job }} props */
function JobButtons({ job }) {
  const isApprover = useIsApprover();
  if (job.status === "ended" || !isApprover) return null;
  /** @param {string} action */
  const send = (action) => post(path`jobs/${job.id}/${action}`);
  async function runNow() {
    await send("run");
    showToast("It runs now, and answers where it was set up.");
  }
  const confirmRemove = () =>
    openForm({ title: "Remove this job?", text: nameOf(job), submitLabel: "Remove", save: () => send("remove") });
  return h(
    Actions,
    null,
    h(Button, { label: "Run now", action: runNow }),
    job.status === "active"
      ? h(Button, { label: "Pause", action: () => send("pause") })
      : h(Button, { label: "Resume", action: () => send("resume") }),
    h(Button, { label: "Remove", action: confirmRemove }),
  );
}

/** @type {PageLoader} */
export async function loadJob({ parts: [id] }) {
  return h(JobPage, { job: await get(path`jobs/${id}`) });
}

/** @param {Run} run */
function runCells({ number, status, started_at, late, by_hand, detail, cost_usd, campaign }) {
  const started = [exactTime(started_at), late && "late", by_hand && "by hand"].filter(Boolean).join(", ");
  const campaignLink = campaign && [" ", h("a", { href: path`#/campaigns/${campaign}` }, "Its campaign")];
  return [number, h(Badge, { status }), started, [detail, campaignLink], cost_usd !== null && dollars(cost_usd)];
}

/** @param {{ job: Job & { history: Run[] } }} props */
function JobPage({ job }) {
  const columns = ["Run", "Result", "Started", "Detail", "Cost"];
  const history =
    job.history.length > 0
      ? h(Table, { label: "Runs", columns, rows: job.history.map(runCells) })
      : h(Empty, { title: "It has not run yet" }, "Each run is listed here with its result.");
  const facts = [job.owner && `Set up by ${job.owner}`, job.zone, `${job.mode} mode`, job.reason];
  return [
    h(Heading, {
      title: `Job ${job.id}`,
      back: { label: "Schedules", href: "#/schedules" },
      under: h(JobFacts, { job }),
      beside: h(JobButtons, { job }),
    }),
    h("div", { class: "card" }, h("p", { class: "text" }, nameOf(job)), h(Meta, { items: facts })),
    h(Section, { title: "History" }, history),
  ];
}
