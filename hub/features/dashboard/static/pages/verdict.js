// A verdict's whole report. It is built from the findings: the report's own HTML is only ever a download.

import { get, path, post } from "../api.js";
import { Button } from "../button.js";
import { VerdictBadge } from "../cards.js";
import { openForm } from "../dialogs.js";
import { DownloadButton, Gallery } from "../pictures.js";
import { h } from "../preact.js";
import { Finding, Prose } from "../prose.js";
import { useIsApprover } from "../state.js";
import { Actions, Badge, Heading, List, Meta, Row, Section, Time } from "../widgets.js";

/** @import { PageLoader } from "../router.js" */
/** @import { Block, StoredFile, VerdictSummary } from "../types.js" */

/** @typedef {{ id: string, name: string, verdict: string, detail: string, accepted: boolean }} CheckResult */

/**
 * @typedef {object} VerdictDetails
 * @property {string} tree
 * @property {string | null} campaign
 * @property {CheckResult[]} results
 * @property {string[]} notes
 * @property {Block[]} remarks
 * @property {string[]} console
 * @property {StoredFile | null} file The report as HTML.
 * @property {boolean} awaits_acceptance
 * @property {string[]} acceptable The findings that a person may accept as intended.
 */

/** @typedef {VerdictSummary & VerdictDetails} Verdict */

/** @type {PageLoader} */
export async function loadVerdict({ parts: [id] }) {
  return h(VerdictPage, { verdict: await get(path`verdicts/${id}`) });
}

/** @param {{ verdict: Verdict }} props */
function VerdictPage({ verdict }) {
  const { results, pictures } = verdict;
  const faults = results.filter((result) => result.verdict !== "passed");
  const passes = results.filter((result) => result.verdict === "passed");
  const rows = [...faults, ...passes].map((result) => h(ResultRow, { key: result.id, result }));
  const gallery =
    pictures.length > 0 ? h(Gallery, { screenshots: pictures }) : h("p", { class: "hint" }, "No page was opened.");
  const consoleText = h("pre", { class: "card" }, verdict.console.join("\n"));
  return [
    h(VerdictHeading, { verdict }),
    h(Remarks, { verdict }),
    rows.length > 0 && h(Section, { title: "Checks" }, h(List, null, rows)),
    h(Section, { title: "Pictures" }, h("div", { class: "card" }, gallery)),
    verdict.console.length > 0 && h(Section, { title: "Console" }, consoleText),
  ];
}

/** @param {Verdict} verdict */
function backLink({ campaign, session }) {
  if (campaign) return { label: "Campaign", href: path`#/campaigns/${campaign}` };
  if (session) return { label: "Session", href: path`#/sessions/${session}` };
  return undefined;
}

/** @param {{ verdict: Verdict }} props */
function VerdictHeading({ verdict }) {
  const { heading, address, tree, at, file, awaits_acceptance } = verdict;
  const isApprover = useIsApprover();
  const shortTree = tree && ["tree ", h("code", null, tree.slice(0, 12))];
  return h(Heading, {
    title: heading || "Verdict",
    back: backLink(verdict),
    under: h(Meta, { items: [h(VerdictBadge, { verdict }), address, shortTree, h(Time, { at })] }),
    beside: h(
      Actions,
      null,
      awaits_acceptance && isApprover && h(AcceptButton, { verdict }),
      file && h(DownloadButton, { file, label: "Download report" }),
    ),
  });
}

/** @param {{ verdict: Verdict }} props */
function AcceptButton({ verdict: { id, acceptable } }) {
  const covered = acceptable.join("; ") || "The changed proof.toml";
  const text = `${covered}. What you accept no longer counts against this work, which is then judged again.`;
  const save = () => post(path`verdicts/${id}/accept`);
  const confirm = () => openForm({ title: "Accept this as intended?", text, submitLabel: "Accept", save });
  return h(Button, { label: "Accept as intended", action: confirm });
}

/** @param {{ verdict: Verdict }} props */
function Remarks({ verdict }) {
  const paragraphs = [
    verdict.void && h("p", null, "This verdict is out of date: the work has changed since."),
    verdict.accepted_by && h("p", null, `Accepted as intended by ${verdict.accepted_by}.`),
    verdict.remarks.length > 0 && h(Prose, { blocks: verdict.remarks }),
    ...verdict.notes.map((note) => h("p", null, note)),
  ];
  return paragraphs.some(Boolean) ? h("div", { class: "card" }, paragraphs) : null;
}

/** @param {{ result: CheckResult }} props */
function ResultRow({ result: { name, verdict, detail, accepted } }) {
  const explanation = detail.includes("\n")
    ? h("pre", null, detail)
    : h("p", { class: "hint" }, h(Finding, { text: detail }));
  const badge = h(Badge, { status: accepted ? "accepted" : verdict });
  return h(Row, { title: name, under: detail && explanation, beside: badge });
}
