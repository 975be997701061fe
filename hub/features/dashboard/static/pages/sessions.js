// Sessions, and one session's transcript, diff and ledger.

import { get, path, post } from "../api.js";
import { approvalCard, ledger, verdictCard } from "../cards.js";
import { h } from "../dom.js";
import { capital, counted, dollars } from "../format.js";
import { hasRole, state } from "../live.js";
import { badge, button, code, composer, empty, heading, list, meta, prose, row, tabs, time } from "../widgets.js";

const LINE_KINDS = [
  [/^(diff |index |--- |\+\+\+ |new file|deleted file)/, "head"],
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];
const isUnfinished = ({ status }) => ["queued", "running"].includes(status);

export async function sessions() {
  const all = (await get("dashboard/sessions")).sessions;
  const sessionRow = ({ id, title, address, workspace, by, audience, active_at, is_working }) =>
    row({
      key: id,
      href: path`#/sessions/${id}`,
      title: title || "Session",
      under: meta(workspace, address, by, audience === "private" && "private", time(active_at)),
      beside: is_working && badge("working"),
    });
  const none = empty("No sessions yet", "Each thread or direct chat in which the bot is asked for work is one.");
  return [heading("Sessions"), all.length ? list(all.map(sessionRow)) : none];
}

function toolCalls(steps, isOpen) {
  const step = ({ id, text, status }) => h("li.line", { key: id }, h("code.grows", text), status && badge(status));
  const summary = h("summary", counted(steps.length, "step"));
  const open = isOpen || steps.length < 6;
  return steps.length > 0 && h("details.calls", { open }, summary, h("ul", steps.map(step)));
}

function exchange(turn, { id, steps, verdicts }) {
  const { name, origin, prompt, answer, detail, status, agent, cost_usd, created_at } = turn;
  const stop = () => post(path`dashboard/sessions/${id}/turns/${turn.id}/stop`);
  const asked = prompt.length > 600 ? h("details", h("summary", `${prompt.slice(0, 120)}…`), prompt) : prompt;
  const ownSteps = steps.filter((step) => step.turn_id === turn.id);
  const isSilent = status === "completed" && ownSteps.length + answer.length + detail.length === 0;
  return h(
    ".exchange",
    { key: turn.id },
    h("article.message.person", meta(origin === "chat" ? name : capital(origin), time(created_at)), asked),
    !isSilent && h(
      "article.card.message",
      h(".line", h(".grows", meta(agent ?? "Nightdesk", cost_usd !== null && dollars(cost_usd))), badge(status)),
      toolCalls(ownSteps, isUnfinished(turn)),
      prose(answer),
      prose(detail),
      isUnfinished(turn) && hasRole("approver") && h(".actions", button("Stop", stop)),
    ),
    verdicts.filter((verdict) => verdict.turn === turn.id).map((verdict) => verdictCard(verdict)),
  );
}

function transcript(shown, isLatest) {
  const { id, turns, earlier, may_write } = shown;
  return [
    earlier && h("a.button", { href: path`#/sessions/${id}?before=${earlier}` }, "Earlier turns"),
    h(
      ".thread",
      { key: "thread" },
      turns.map((turn) => exchange(turn, shown)),
      state.approvals.filter((approval) => approval.session === id).map(approvalCard),
    ),
    isLatest
      ? may_write && composer((text) => post(path`dashboard/sessions/${id}/messages`, { text }))
      : h("a.button", { href: path`#/sessions/${id}` }, "Latest turns"),
  ];
}

function diff({ files, patch, is_cut }) {
  if (!patch) return empty("Nothing has changed", "What the agent changes in its checkout is shown here.");
  const line = (text) => h(`span.${LINE_KINDS.find(([start]) => start.test(text))?.[1] ?? ""}`, `${text}\n`);
  const file = ({ name, added, removed }) =>
    row({ key: name, title: code(name), beside: meta(`+${added} −${removed}`) });
  return [
    list(files.map(file)),
    h("pre.card.diff", patch.trimEnd().split("\n").map(line)),
    is_cut && h("p.hint", "This is only the beginning. ", code("!diff"), " in the session's chat sends all of it."),
  ];
}

export async function session(context) {
  const [id, tab = "transcript"] = context.parts;
  const before = context.query.get("before");
  const shown = await get(path`dashboard/sessions/${id}` + (before ? path`?before=${before}` : ""));
  const { title, workspace, address, branch, campaign, turns } = shown;
  // A growing answer and its tool calls are no events, so they are read again while the turn runs.
  if (tab === "transcript" && turns.some(isUnfinished)) context.again(1);
  // A diff costs the runner work, so it is read again only when the session has moved.
  const progress = JSON.stringify([turns.at(-1)?.id, turns.at(-1)?.status, shown.steps.length]);
  if (tab === "diff" && context.progress !== progress) {
    Object.assign(context, { diff: await get(path`dashboard/sessions/${id}/diff`), progress });
  }
  const itsCampaign = campaign && h("a", { href: path`#/campaigns/${campaign}` }, "Its campaign");
  const under = meta(workspace, address, branch && code(branch), itsCampaign);
  const choices = ["transcript", "diff", "ledger"].map((name) => [name, path`#/sessions/${id}/${name}`]);
  return [
    heading(title || "Session", { back: ["Sessions", "#/sessions"], under }),
    tabs("Parts of the session", choices, tab),
    tab === "transcript" && transcript(shown, !before),
    tab === "diff" && diff(context.diff),
    tab === "ledger" && ledger(shown.ledger),
  ];
}
