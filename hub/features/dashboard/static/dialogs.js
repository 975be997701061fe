// Modal dialogs. Each is rendered apart from the page, so that no refresh of the page can close it or lose its text.

import { errorMessage } from "./api.js";
import { h, render, useState } from "./preact.js";
import { keepLockedDuring } from "./presses.js";
import { requestRefresh } from "./state.js";
import { Actions } from "./widgets.js";

/** @import { ComponentChildren } from "preact" */

/**
 * With `rows`, a field is a text area, and must be filled in unless it is `optional`.
 * @typedef {{ name: string, label: string, value?: string, rows?: number, optional?: boolean }} Field
 */

/**
 * @typedef {object} FormOptions
 * @property {string} title
 * @property {ComponentChildren} [text]
 * @property {Field[]} [fields]
 * @property {string} [submitLabel]
 * @property {(values: object) => Promise<unknown>} save It gets the fields' values by their names.
 */

/**
 * @param {string} label
 * @param {(close: () => void) => ComponentChildren} content
 */
export function openDialog(label, content, className = "") {
  const dialog = document.createElement("dialog");
  dialog.className = className;
  dialog.setAttribute("aria-label", label);
  dialog.onclose = () => {
    render(null, dialog);
    dialog.remove();
  };
  const close = () => dialog.close();
  render(content(close), dialog);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialog() {
  document.querySelector("dialog")?.close();
}

/** @param {Field} props */
function FormField({ name, label, value = "", rows, optional }) {
  const control = rows
    ? h("textarea", { name, rows, required: !optional, defaultValue: value })
    : h("input", { name, defaultValue: value });
  return h("label", null, label, control);
}

/** @param {FormOptions & { close: () => void }} props */
function Form({ title, text, fields = [], submitLabel = "Save", save, close }) {
  const [problem, setProblem] = useState("");
  const [isSaving, setIsSaving] = useState(false);

  /** @param {Event & { currentTarget: HTMLFormElement }} event */
  async function onSubmit(event) {
    event.preventDefault();
    const values = Object.fromEntries(new FormData(event.currentTarget));
    setIsSaving(true);
    try {
      await keepLockedDuring(() => save(values));
      close();
      requestRefresh();
    } catch (error) {
      setProblem(errorMessage(error));
    }
    setIsSaving(false);
  }

  return h(
    "form",
    { onSubmit },
    h("h2", null, title),
    text && h("p", null, text),
    fields.map((field) => h(FormField, field)),
    h("p", { class: "problem", role: "alert" }, problem),
    h(
      Actions,
      null,
      h("button", { type: "button", onClick: close }, "Back"),
      h("button", { class: fields.length > 0 ? "primary" : "danger", disabled: isSaving }, submitLabel),
    ),
  );
}

/**
 * Opens a form that stays, with what was typed, until `save` has succeeded. With no fields it asks for confirmation.
 * @param {FormOptions} options
 */
export function openForm(options) {
  openDialog(options.title, (close) => h(Form, { ...options, close }));
}
