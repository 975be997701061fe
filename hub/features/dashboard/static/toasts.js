// Short messages in the corner of the window, which go away by themselves.

import { h, useLayoutEffect, useState } from "./preact.js";

/** @typedef {{ text: string, tone: "plain" | "bad" }} Toast */

const SHOWN_MS = { plain: 4000, bad: 9000 };

/** @type {((toast: Toast) => void) | null} */
let addToast = null;

/**
 * @param {string} text
 * @param {Toast["tone"]} tone
 */
export function showToast(text, tone = "plain") {
  addToast?.({ text, tone });
}

export function Toasts() {
  const [toasts, setToasts] = useState(/** @type {Toast[]} */ ([]));
  useLayoutEffect(() => {
    addToast = (toast) => {
      setToasts((shown) => [...shown, toast]);
      const remove = () => setToasts((shown) => shown.filter((other) => other !== toast));
      setTimeout(remove, SHOWN_MS[toast.tone]);
    };
  }, []);
  return h(
    "div",
    { id: "toasts", role: "status" },
    toasts.map((toast) => h("p", { key: toast, class: `toast ${toast.tone}` }, toast.text)),
  );
}
