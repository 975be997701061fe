// The rules that Always allow has stored, and the audit log.

import { call, get, path } from "../api.js";
import { Button } from "../button.js";
import { openForm } from "../dialogs.js";
import { capitalize, exactTime } from "../format.js";
import { h } from "../preact.js";
import { Actions, Empty, Heading, List, Meta, Row, Table } from "../widgets.js";

/** @import { PageLoader } from "../router.js" */

/** @typedef {{ id: number, rule: string, workspace: string, added_by: string }} Rule */

/**
 * Beside these fields, each kind of event has facts of its own.
 * @typedef {{ number: number, event: string, at?: string, by?: string, [fact: string]: unknown }} AuditEntry
 */

/** @type {PageLoader} */
export async function loadRules() {
  const { rules } = await get("rules");
  return h(RulesPage, { rules });
}

/** @param {{ rules: Rule[] }} props */
function RulesPage({ rules }) {
  const rows = rules.map((rule) => h(RuleRow, { key: rule.id, rule }));
  const nothing = h(Empty, { title: "No rules yet" }, "Always allow, on an approval, stores one.");
  return [
    h(Heading, { title: "Rules", under: h("p", { class: "lead" }, "What agents may do without asking again.") }),
    rows.length > 0 ? h(List, null, rows) : nothing,
  ];
}

/** @param {{ rule: Rule }} props */
function RuleRow({ rule: { id, rule, workspace, added_by } }) {
  const save = () => call("DELETE", `rules/${id}`);
  const confirmRemove = () =>
    openForm({ title: "Remove this rule?", text: h("code", null, rule), submitLabel: "Remove", save });
  return h(Row, {
    title: h("code", null, rule),
    under: h(Meta, { items: [workspace, `allowed by ${added_by}`] }),
    beside: h(Actions, null, h(Button, { label: "Remove", action: confirmRemove })),
  });
}

/** @type {PageLoader} */
export async function loadAudit({ query }) {
  const { entries } = await get(path`audit?before=${query.get("before") ?? ""}`);
  return h(AuditPage, { entries });
}

/** @param {AuditEntry} entry */
function auditCells({ number, event, at, by, ...facts }) {
  const details = Object.entries(facts)
    .filter(([, value]) => value)
    .map(([name, value]) => h("span", { class: "fact" }, h("span", null, name), ` ${value}`));
  return [number, at && h("time", null, exactTime(at)), h("strong", null, capitalize(event)), by, details];
}

/** @param {{ entries: AuditEntry[] }} props */
function AuditPage({ entries }) {
  const oldest = entries.at(-1)?.number ?? 0;
  const command = h("code", null, "nightdesk security audit --verify");
  const columns = ["Row", "When", "Event", "By", "Details"];
  return [
    h(Heading, { title: "Audit log", under: h("p", { class: "lead" }, command, " checks that no row was altered.") }),
    entries.length > 0
      ? h(Table, { label: "Audit log", columns, rows: entries.map(auditCells) })
      : h(
          Empty,
          { title: "Nothing recorded yet" },
          "Each tool call that is decided, and who decided it, is listed here.",
        ),
    oldest > 1 && h("a", { class: "button", href: `#/audit?before=${oldest}` }, "Older"),
  ];
}
