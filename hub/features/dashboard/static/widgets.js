// The small parts that pages are made of.

import { explain } from "./api.js";
import { h } from "./dom.js";
import { capital, exactly, fromNow } from "./format.js";
import { announce } from "./live.js";
import { restDuring } from "./presses.js";

const TONES = {
  good: ["passed", "completed", "active", "done", "connected"],
  bad: ["failed", "down"],
  warn: ["parked", "blocked", "unknown", "paused", "draining", "waiting"],
  busy: ["running", "verifying", "planning", "queued", "working"],
};
const BLOCK_TAGS = { paragraph: "p", heading: "p.heading", code: "pre", rule: "hr" };
const STYLE_TAGS = { bold: "strong", italic: "em", strike: "s", code: "code" };

export const toneOf = (status) => Object.keys(TONES).find((tone) => TONES[tone].includes(status)) ?? "plain";
export const badge = (status, label = capital(status)) => h(`span.badge.${toneOf(status)}`, label);
export const time = (at) => h("time", { datetime: at, title: exactly(at) }, fromNow(at));
export const meta = (...parts) => h("p.meta", parts.filter(Boolean).map((part) => h("span", part)));
export const empty = (title, ...hint) => h(".empty", h("p.heading", title), h("p", hint));
export const code = (text) => h("code", text);
export const list = (rows) => h("ul.card.rows", rows);
export const actions = (...buttons) => buttons.flat().some(Boolean) && h(".actions", buttons);
export const section = (title, ...content) => h("section", { key: title }, h("h2", title), content);

/** The gate puts selectors and commands in backticks. */
export const finding = (text) => text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? code(piece) : piece));

export function heading(title, { back, under, beside } = {}) {
  const way = back && h("a.back", { href: back[1] }, `← ${back[0]}`);
  return h(".top", h("div", way, h("h1", title), under), beside);
}

/** With `href`, the whole row is a link. */
export function row({ key, href, title, under, beside }) {
  const name = href ? h("a.title.covers", { href }, title) : h("p.title", title);
  return h("li.row", { key }, h(".grows", name, under), beside);
}

export function tabs(label, choices, current) {
  const tab = ([name, href]) => h("a", { href, "aria-current": name === current && "page" }, capital(name));
  return h("nav.tabs", { "aria-label": label }, choices.map(tab));
}

export function table(label, columns, rows) {
  const head = h("tr", columns.map((column) => h("th", { scope: "col" }, column)));
  const body = rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))));
  const frame = { tabindex: 0, role: "group", "aria-label": label };
  return h(".card.scrolls", frame, h("table", h("thead", head), h("tbody", body)));
}

function span({ text, styles, link }) {
  const styled = styles.reduce((inner, style) => h(STYLE_TAGS[style], inner), text);
  return /^(https?|mailto):/i.test(link) ? h("a", { href: link, target: "_blank", rel: "noreferrer" }, styled) : styled;
}

function block({ kind, spans, quoted, depth, marker, tight }) {
  const selector = `${BLOCK_TAGS[kind]}.${quoted ? "quoted" : ""}.${tight ? "tight" : ""}`;
  const style = { marginLeft: `${depth * 1.4}em` };
  return h(selector, { style }, marker && h("span.marker", marker), spans.map(span));
}

/** Markdown, as the hub has parsed it. */
export const prose = (blocks) => blocks.length > 0 && h(".prose", blocks.map(block));

export function toast(text, tone = "plain") {
  const node = h(`p.toast.${tone}`, text);
  document.getElementById("toasts").append(node);
  setTimeout(() => node.remove(), tone === "bad" ? 9000 : 4000);
}

/** Runs the work once at a time, tells of a failure, and has the page read anew. */
export function button(label, work, kind = "") {
  async function onclick({ currentTarget: node }) {
    if (node.isBusy) return;
    node.isBusy = true;
    try {
      await restDuring(work);
    } catch (error) {
      toast(explain(error), "bad");
    }
    node.isBusy = false;
    announce();
  }
  return h(`button.${kind}`, { type: "button", key: label, onclick }, label);
}

export function openDialog(selector, label, ...content) {
  const dialog = h(selector, { "aria-label": label }, content);
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A form that stays open, with what was typed, until `save` has succeeded. With no fields it asks for consent. */
export function ask({ title, text, fields = [], verb = "Save", save }) {
  const problem = h("p.problem", { role: "alert" });
  const field = ({ name, label, value = "", rows, optional }) =>
    h("label", label, rows ? h("textarea", { name, rows, required: !optional }, value) : h("input", { name, value }));
  const submit = h(fields.length ? "button.primary" : "button.danger", verb);
  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await restDuring(() => save(Object.fromEntries(new FormData(event.target))));
      dialog.close();
      announce();
    } catch (error) {
      problem.textContent = explain(error);
    }
    submit.disabled = false;
  }
  const back = h("button", { type: "button", onclick: () => dialog.close() }, "Back");
  const parts = [h("h2", title), text && h("p", text), fields.map(field), problem, actions(back, submit)];
  const dialog = openDialog("dialog", title, h("form", { onsubmit }, parts));
}

export function composer(send, ...more) {
  async function onsubmit(event) {
    event.preventDefault();
    const box = event.target.elements.text;
    const text = box.value;
    box.value = "";
    try {
      await send(text);
      scrollTo(0, document.body.scrollHeight);
      announce();
    } catch (error) {
      box.value = text + box.value;
      toast(explain(error), "bad");
    }
  }
  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }
  const about = { name: "text", rows: 1, required: true, placeholder: "Write to the agent", "aria-label": "Message" };
  return h("form.composer", { onsubmit }, h("textarea", { ...about, onkeydown }), more, h("button.primary", "Send"));
}
