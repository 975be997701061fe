// A verdict's whole report. It is built from the findings: the report's own HTML is only ever a download.

import { get, path } from "../api.js";
import { verdictBadge } from "../cards.js";
import { h } from "../dom.js";
import { download, gallery } from "../pictures.js";
import { actions, badge, code, heading, list, meta, prose, row, section, time } from "../widgets.js";

function result({ id, name, verdict, detail, accepted }) {
  const under = detail && h(detail.includes("\n") ? "pre" : "p.hint", detail);
  return row({ key: id, title: name, under, beside: badge(accepted ? "accepted" : verdict) });
}

export async function verdict({ parts: [id] }) {
  const shown = await get(path`verdicts/${id}`);
  const { address, tree, at, campaign, session, accepted_by, results, pictures, notes, remarks, file } = shown;
  const back = campaign ? ["Campaign", path`#/campaigns/${campaign}`] : session && ["Session", path`#/sessions/${session}`];
  const under = meta(verdictBadge(shown), address, tree && ["tree ", code(tree.slice(0, 12))], time(at));
  const asides = [
    shown.void && h("p", "This verdict is void: the work has changed since."),
    accepted_by && h("p", `Accepted as intended by ${accepted_by}.`),
    prose(remarks),
    ...notes.map((note) => h("p", note)),
  ];
  const faultsFirst = results.toSorted((one, other) => (one.verdict === "passed") - (other.verdict === "passed"));
  return [
    heading(shown.heading || "Verdict", { back, under, beside: actions(file && download(file, "Download report")) }),
    asides.some(Boolean) && h(".card", asides),
    results.length > 0 && section("Checks", list(faultsFirst.map(result))),
    section("Pictures", h(".card", gallery(pictures) || h("p.hint", "No page was opened."))),
    shown.console.length > 0 && section("The browser's console", h("pre.card", shown.console.join("\n"))),
  ];
}
