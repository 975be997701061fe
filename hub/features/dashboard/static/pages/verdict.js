// A verdict's whole report. It is built from the findings: the report's own HTML is only ever a download.

import { get, path, post } from "../api.js";
import { verdictBadge } from "../cards.js";
import { h } from "../dom.js";
import { hasRole } from "../live.js";
import { download, gallery } from "../pictures.js";
import {
  actions, ask, badge, button, code, finding, heading, list, meta, prose, row, section, time,
} from "../widgets.js";

function result({ id, name, verdict, detail, accepted }) {
  const under = detail && (detail.includes("\n") ? h("pre", detail) : h("p.hint", finding(detail)));
  return row({ key: id, title: name, under, beside: badge(accepted ? "accepted" : verdict) });
}

function acceptance({ id, acceptable }) {
  const covered = acceptable.join("; ") || "The changed proof.toml";
  const text = `${covered}. What you accept no longer counts against this work, which is then judged again.`;
  const save = () => post(path`verdicts/${id}/accept`);
  return button("Accept as intended", () => ask({ title: "Accept this as intended?", text, verb: "Accept", save }));
}

export async function verdict({ parts: [id] }) {
  const shown = await get(path`verdicts/${id}`);
  const { address, tree, at, campaign, session, accepted_by, results, pictures, notes, remarks, file } = shown;
  const toSession = session && ["Session", path`#/sessions/${session}`];
  const back = campaign ? ["Campaign", path`#/campaigns/${campaign}`] : toSession;
  const under = meta(verdictBadge(shown), address, tree && ["tree ", code(tree.slice(0, 12))], time(at));
  const asides = [
    shown.void && h("p", "This verdict is out of date: the work has changed since."),
    accepted_by && h("p", `Accepted as intended by ${accepted_by}.`),
    prose(remarks),
    ...notes.map((note) => h("p", note)),
  ];
  const mayAccept = shown.awaits_acceptance && hasRole("approver");
  const beside = actions(mayAccept && acceptance(shown), file && download(file, "Download report"));
  const faultsFirst = results.toSorted((one, other) => (one.verdict === "passed") - (other.verdict === "passed"));
  return [
    heading(shown.heading || "Verdict", { back, under, beside }),
    asides.some(Boolean) && h(".card", asides),
    results.length > 0 && section("Checks", list(faultsFirst.map(result))),
    section("Pictures", h(".card", gallery(pictures) || h("p.hint", "No page was opened."))),
    shown.console.length > 0 && section("Console", h("pre.card", shown.console.join("\n"))),
  ];
}
