// What the hub remembers: lessons, memories, notes and skills, and the passes that consolidate them.

import { call, get, path, post } from "../api.js";
import { h } from "../dom.js";
import { capital, counted, dollars } from "../format.js";
import { hasRole } from "../live.js";
import * as ui from "../widgets.js";

const PAGE = 100;
const field = (name, label, value, rows = 4) => ({ name, label, value, rows });

function changes(bank, noun, { fields, save, remove, warning }) {
  const edit = () => ui.ask({ title: `Edit the ${noun}`, fields, save });
  const consent = () => ui.ask({ title: `Delete this ${noun}?`, text: warning, verb: "Delete", save: remove });
  return bank.may_edit && ui.actions(ui.button("Edit", edit), remove && ui.button("Delete", consent));
}

// A file that the hub cannot read comes first, so that an empty list is never taken for an empty memory.
const leftOut = (problems = []) =>
  problems.map((text) => ui.row({ key: text, title: "⚠️ Could not be read", under: h("p", text) }));

async function lessons(bank, search) {
  const { lessons: found, problems } = await get(`${bank.address}/lessons` + path`?query=${search}`);
  const rows = found.toReversed().map(({ id, text, by, at }) => {
    const address = `${bank.address}/lessons/${id}`;
    const beside = changes(bank, "lesson", {
      fields: [field("text", "Lesson", text)],
      save: (values) => call("PUT", address, values),
      remove: () => call("DELETE", address),
      warning: text,
    });
    const under = ui.meta(by && `Taught by ${by}`, Date.parse(at) && ui.time(at));
    return ui.row({ key: id, title: text, under, beside });
  });
  return [...leftOut(problems), ...rows];
}

async function memories(bank, search, before) {
  if (bank.name === "*") return [];
  const found = (await get(`${bank.address}/memories` + path`?query=${search}&before=${before}`)).memories;
  return found.map(({ id, kind, key, text, speaker, at }) => {
    const address = `${bank.address}/memories/${id}`;
    const beside = changes(bank, "memory", {
      fields: [field("text", "Memory", text, 6)],
      save: (values) => call("PATCH", address, values),
      remove: () => call("DELETE", address),
      warning: "This one is erased for good. Others with the same words stay: !forget in chat finds them all.",
    });
    const under = ui.meta(capital(kind), speaker, ui.time(at));
    return ui.row({ key: id, title: key ? `${key}: ${text}` : text, under, beside });
  });
}

async function notes(bank, search) {
  const { notes: all, problems } = await get(`${bank.address}/notes`);
  const found = all.filter(({ text }) => text.toLowerCase().includes(search.toLowerCase()));
  const rows = found.map(({ name, text, version }) => {
    const beside = changes(bank, "note", {
      fields: [{ ...field("text", `${name} (empty it to delete it)`, text, 16), optional: true }],
      save: (values) => call("PUT", bank.address + path`/notes/${name}`, { ...values, version }),
    });
    return ui.row({ key: name, title: name, under: text ? h("pre", text) : h("p.hint", "Empty"), beside });
  });
  return [...leftOut(problems), ...rows];
}

async function skills(bank, search) {
  const { skills: found, problems } = await get(`${bank.address}/skills` + path`?query=${search}`);
  const rows = found.map(({ name, description, body }) => {
    const address = bank.address + path`/skills/${name}`;
    const beside = changes(bank, "skill", {
      fields: [field("description", "What it does, and when", description, 2), field("body", "Steps", body, 12)],
      save: (values) => call("PUT", address, { ...values, name }),
      remove: () => call("DELETE", address),
      warning: `${name} moves to the archive.`,
    });
    const under = [h("p", description), h("details", h("summary", "Steps"), h("pre", body))];
    return ui.row({ key: name, title: name, under, beside });
  });
  return [...leftOut(problems), ...rows];
}

async function consolidation(bank, search, before) {
  if (bank.name === "*") return [];
  const { passes } = await get(path`memory/passes?bank=${bank.name}&before=${before || ""}`);
  return passes.map(({ id, kind, status, detail, made, superseded, edits, cost_usd, at }) => {
    const save = () => post(`memory/passes/${id}/undo`);
    const undo = () => ui.ask({ title: "Undo this pass?", text: "What it wrote is taken back.", verb: "Undo", save });
    const tally = [`${made.length} added`, `${superseded.length} replaced`, counted(edits.length, "note edit")];
    const signed = (sign, lines) => lines.map((line) => `${sign} ${line}`);
    const edit = ({ note, add, remove }) => [note, ...signed("−", remove), ...signed("+", add)].join("\n");
    const under = [
      detail && h("p", detail),
      ui.meta(ui.badge(status), ...tally, cost_usd !== null && dollars(cost_usd), ui.time(at)),
      edits.length > 0 && h("details", h("summary", "Edits"), h("pre", edits.map(edit).join("\n\n"))),
    ];
    const beside = bank.may_edit && status === "done" && ui.actions(ui.button("Undo", undo));
    return ui.row({ key: id, title: `${capital(kind)} pass`, under, beside });
  });
}

const TABS = new Map([
  ["lessons", [lessons, "A lesson is a rule for every turn. Teach one here, or with !lesson in chat."]],
  ["memories", [memories, "Conversations are recorded here, and so are the facts given with !remember."]],
  ["notes", [notes, "Notes are Markdown files that the agent reads."]],
  ["skills", [skills, "When the hub sees a procedure repeated, it proposes a skill."]],
  ["consolidation", [consolidation, "When a workspace is quiet, a pass turns its conversations into notes."]],
]);

function proposalCard({ id, kind, workspace, content }) {
  const decide = (state) => () => post(path`memory/proposals/${id}`, { state });
  const replaced = String(content.replaces ?? "");
  const choices = [ui.button("Accept", decide("accepted"), "primary"), ui.button("Dismiss", decide("dismissed"))];
  return h(
    "article.card.needs",
    { key: id },
    ui.meta(`A proposed ${kind}`, workspace, content.name, replaced && `replaces ${replaced}`),
    h("p.text", content.text ?? content.description),
    content.body && h("pre", content.body),
    hasRole("approver") && ui.actions(choices),
  );
}

export async function memory(context) {
  const { parts, query, search = "" } = context;
  const tab = TABS.has(parts[0]) ? parts[0] : "lessons";
  const { banks, proposals } = await get("dashboard/banks");
  const bank = banks.find(({ name }) => name === query.get("bank")) ?? banks[0];
  bank.address = path`memory/banks/${bank.name}`;
  const [read, hint] = TABS.get(tab);
  const rows = await read(bank, search, query.get("before") ?? 0);

  const place = (name, bankName = bank.name) => path`#/memory/${name}?bank=${bankName}`;
  const option = ({ name, label }) => h("option", { value: name, selected: name === bank.name }, label);
  const onchange = ({ target }) => (location.hash = place(tab, target.value));
  function oninput({ target }) {
    context.search = target.value.trim();
    context.again(0.25);
  }
  const save = (values) => post(`${bank.address}/lessons`, values);
  const teach = () => ui.ask({ title: "Teach a lesson", fields: [field("text", "Lesson")], save });
  const hasMore = rows.length === PAGE && !search && ["memories", "consolidation"].includes(tab);
  const none = search ? ui.empty("Nothing was found", "Try other words.") : ui.empty("Nothing here yet", hint);
  return [
    ui.heading("Memory", { beside: h("label.line", "Bank", h("select", { onchange }, banks.map(option))) }),
    proposals.map(proposalCard),
    ui.tabs("Kinds of memory", [...TABS.keys()].map((name) => [name, place(name)]), tab),
    tab !== "consolidation" &&
      h(
        ".line.tools",
        { key: "tools" },
        h("input.grows", { type: "search", placeholder: `Search ${tab}`, "aria-label": "Search", oninput }),
        tab === "lessons" && bank.may_edit && ui.button("Teach a lesson", teach, "primary"),
      ),
    rows.length ? ui.list(rows) : none,
    hasMore && h("a.button", { href: `${place(tab)}&before=${rows.at(-1).dataset.key}` }, "Older"),
  ];
}
