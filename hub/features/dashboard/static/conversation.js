// A list of messages, and the box in which to write the next one.

import { errorMessage } from "./api.js";
import { h, useLayoutEffect, useRef, useState } from "./preact.js";
import { requestRefresh } from "./state.js";
import { showToast } from "./toasts.js";

/** @import { ComponentChildren } from "preact" */

const NEAR_THE_END_PX = 80;

const scrollToEnd = () => scrollTo(0, document.body.scrollHeight);

/**
 * Opens at its end, and follows new messages unless the reader has scrolled up.
 * @param {{ role?: "log", label?: string, children?: ComponentChildren }} props
 */
export function Thread({ role, label, children }) {
  const isNew = useRef(true);
  // This is measured while rendering, before the new messages make the page longer.
  const wasAtTheEnd = innerHeight + scrollY > document.body.scrollHeight - NEAR_THE_END_PX;
  useLayoutEffect(() => {
    if (isNew.current || wasAtTheEnd) scrollToEnd();
    isNew.current = false;
  });
  return h("div", { class: "thread", role, "aria-label": label }, children);
}

/**
 * A message that could not be sent comes back into the box. The children stand beside the Send button.
 * @param {{ send: (text: string) => Promise<unknown>, children?: ComponentChildren }} props
 */
export function Composer({ send, children }) {
  const [draft, setDraft] = useState("");

  /** @param {Event} event */
  async function onSubmit(event) {
    event.preventDefault();
    setDraft("");
    try {
      await send(draft);
      scrollToEnd();
      requestRefresh();
    } catch (error) {
      setDraft((typedSince) => draft + typedSince);
      showToast(errorMessage(error), "bad");
    }
  }

  /** @param {KeyboardEvent & { currentTarget: HTMLTextAreaElement }} event */
  function onKeyDown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  }

  /** @param {{ currentTarget: HTMLTextAreaElement }} event */
  const onInput = (event) => setDraft(event.currentTarget.value);

  return h(
    "form",
    { class: "composer", onSubmit },
    h("textarea", {
      name: "text",
      rows: 1,
      required: true,
      placeholder: "Write to the agent",
      "aria-label": "Message",
      value: draft,
      onInput,
      onKeyDown,
    }),
    children,
    h("button", { class: "primary" }, "Send"),
  );
}
