// The rules that Always allow has stored, and the audit log.

import { call, get, path } from "../api.js";
import { h } from "../dom.js";
import { capital, exactly } from "../format.js";
import { actions, ask, button, code, empty, heading, list, meta, row, table } from "../widgets.js";

export async function rules() {
  const stored = (await get("rules")).rules;
  const ruleRow = ({ id, rule, workspace, added_by }) => {
    const save = () => call("DELETE", `rules/${id}`);
    const remove = () => ask({ title: "Remove this rule?", text: code(rule), verb: "Remove", save });
    const beside = actions(button("Remove", remove));
    return row({ key: id, title: code(rule), under: meta(workspace, `allowed by ${added_by}`), beside });
  };
  return [
    heading("Rules", { under: h("p.lead", "What agents may do without asking again.") }),
    stored.length ? list(stored.map(ruleRow)) : empty("No rules yet", "Always allow, on an approval, stores one."),
  ];
}

export async function audit({ query }) {
  const { entries } = await get(path`audit?before=${query.get("before") ?? ""}`);
  const fact = ([name, value]) => value && h("span.fact", h("span", name), ` ${value}`);
  const line = ({ number, event, at, by, ...facts }) => [
    number,
    at && h("time", exactly(at)),
    h("strong", capital(event)),
    by,
    Object.entries(facts).map(fact),
  ];
  const oldest = entries.at(-1)?.number;
  const lead = h("p.lead", code("nightdesk security audit --verify"), " checks that no row was altered.");
  return [
    heading("Audit log", { under: lead }),
    entries.length
      ? table("Audit log", ["Row", "When", "Event", "By", "Details"], entries.map(line))
      : empty("Nothing recorded yet", "Each tool call that is decided, and who decided it, is listed here."),
    oldest > 1 && h("a.button", { href: `#/audit?before=${oldest}` }, "Older"),
  ];
}
