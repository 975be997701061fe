// Campaigns, and one campaign as a timeline of its phases and attempts.

import { get, path, post } from "../api.js";
import { approvalCard, campaignRow, ledger, verdictCard } from "../cards.js";
import { h } from "../dom.js";
import { capital, dollars, duration } from "../format.js";
import { hasRole, state } from "../live.js";
import { actions, ask, badge, button, code, empty, heading, list, meta, prose, tabs, toneOf } from "../widgets.js";

export async function campaigns() {
  const all = (await get("dashboard/campaigns")).campaigns;
  const hint = ["Write ", code("!campaign start TASK.md"), " in chat. Each phase is proven before the next begins."];
  return [heading("Campaigns"), all.length ? list(all.map(campaignRow)) : empty("No campaigns yet", hint)];
}

function control(action, act) {
  if (action !== "cancel") return button(capital(action), () => act(action), action === "pause" ? "" : "primary");
  const text = "Its branch keeps what has been proven. It cannot be resumed.";
  const save = () => act(action);
  return button("Cancel", () => ask({ title: "Cancel this campaign?", text, verb: "Cancel it", save }));
}

function phaseItem({ number, name, status, attempts, max_attempts, reason, session, verdicts }, act) {
  const attempt = (verdict) => verdictCard(verdict, { title: capital(verdict.heading.slice(name.length + 2)) });
  const transcript = session && h("a", { href: path`#/sessions/${session}` }, "Transcript");
  const signOff = () => act("sign-off", number + 1);
  return h(
    `li.${toneOf(status)}`,
    { key: number },
    h(".line", h("h2", name), badge(status)),
    meta(`Phase ${number + 1}`, `${attempts} of ${max_attempts} attempts used`, transcript),
    status !== "passed" && prose(reason),
    status === "unknown" && hasRole("approver") && actions(button("Sign off with no proof", signOff)),
    verdicts.map(attempt),
  );
}

export async function campaign({ parts: [id, chosen], again }) {
  const shown = await get(path`dashboard/campaigns/${id}`);
  const { title, status, workspace, branch, seconds, cost_usd, max_usd, phases } = shown;
  if (["running", "planning"].includes(status)) again(3);
  const tab = chosen ?? (status === "planning" ? "plan" : "timeline");
  const act = (action, phase) => post(path`campaigns/${id}`, { action, phase });
  const spent = cost_usd !== null && dollars(cost_usd) + (max_usd ? ` of ${dollars(max_usd)}` : "");
  const under = meta(badge(status), workspace, branch && code(branch), `ran for ${duration(seconds)}`, spent);
  const beside = hasRole("approver") && actions(shown.actions.map((action) => control(action, act)));
  const choices = ["timeline", "plan", "ledger"].map((name) => [name, path`#/campaigns/${id}/${name}`]);
  return [
    heading(title, { back: ["Campaigns", "#/campaigns"], under, beside }),
    shown.reason.length > 0 && h(".card", { key: "reason" }, prose(shown.reason)),
    state.approvals.filter(({ session }) => phases.some((phase) => phase.session === session)).map(approvalCard),
    tabs("Parts of the campaign", choices, tab),
    tab === "timeline" && h("ol.timeline", phases.map((phase) => phaseItem(phase, act))),
    tab === "plan" && (shown.plan ? h("pre.card", shown.plan) : empty("No plan yet", "The agent is drafting it.")),
    tab === "ledger" && ledger(shown.ledger),
  ];
}
