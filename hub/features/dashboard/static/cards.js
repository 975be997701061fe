// Approvals, verdicts, campaigns and ledgers, as several pages show them.

import { path, post } from "./api.js";
import { h } from "./dom.js";
import { capital, counted } from "./format.js";
import { hasRole } from "./live.js";
import { attachments, gallery } from "./pictures.js";
import { actions, ask, badge, button, code, empty, finding, list, meta, prose, row, time, toneOf } from "./widgets.js";

function answerButtons(id, { buttons, picked }) {
  const answer = (body) => post(path`approvals/${id}`, { choice: "answer", ...body });
  const option = ({ label, token }, index) =>
    button(picked.includes(index) ? `✓ ${label}` : label, () => answer({ button: token }));
  const type = () => ask({ title: "Answer", fields: [{ name: "text", label: "Your answer" }], verb: "Send", save: answer });
  return actions(buttons.map(option), button("Type an answer", type));
}

export function approvalCard({ id, blocks, files, rules, question, workspace, address, by, asked_at, session }) {
  const choice = (label, word, kind) => button(label, () => post(path`approvals/${id}`, { choice: word }), kind);
  const choices = question
    ? answerButtons(id, question)
    : actions(choice("Allow", "allow", "primary"), choice("Always allow", "always"), choice("Deny", "deny"));
  return h(
    "article.card.needs",
    { key: id },
    meta(workspace, h("a", { href: path`#/sessions/${session}` }, address), by, time(asked_at)),
    prose(blocks),
    attachments(files),
    hasRole("approver") ? choices : h("p.meta", "It waits for someone who may approve."),
    hasRole("approver") && rules.length > 0 && h("p.hint", "Always allow remembers ", rules.map(code)),
  );
}

export function verdictBadge({ verdict, void: isVoid }) {
  return isVoid ? badge("void", `Out of date, was ${verdict}`) : badge(verdict);
}

export function verdictCard(verdict, { title = verdict.heading || `Work in ${verdict.address}`, most = 2 } = {}) {
  const { id, checks, faults, problems, pictures, accepted_by, at } = verdict;
  const tally = faults ? `${faults} of ${counted(checks, "check")} with a finding` : counted(checks, "check");
  return h(
    "article.card.verdict",
    { key: id },
    h(".line", h("a.title.grows", { href: path`#/verdicts/${id}` }, title), verdictBadge(verdict)),
    meta(tally, accepted_by && `accepted by ${accepted_by}`, time(at)),
    problems.map((problem) => h("p.fault", finding(problem))),
    gallery(pictures, most),
  );
}

export function campaignRow({ id, title, status, workspace, by, created_at, ended_at, phases }) {
  const done = phases.filter((phase) => ["passed", "signed_off"].includes(phase.status)).length;
  const steps = h(".steps", phases.map((phase) => h(`span.${toneOf(phase.status)}`)));
  const progress = phases.length > 0 && `${done} of ${counted(phases.length, "phase")}`;
  const under = [meta(workspace, by, progress, time(ended_at ?? created_at)), steps];
  return row({ key: id, href: path`#/campaigns/${id}`, title, under, beside: badge(status) });
}

export function ledger(entries) {
  if (!entries.length) return empty("The ledger is empty", "Goals, steps and rejected approaches are noted here.");
  const entry = ({ id, kind, text, reason, at }) =>
    row({ key: id, title: text, under: [prose(reason), meta(capital(kind), time(at))] });
  return list(entries.map(entry));
}
