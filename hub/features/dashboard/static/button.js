// The button for whatever changes something in the hub.

import { errorMessage } from "./api.js";
import { h, useRef } from "./preact.js";
import { keepLockedDuring } from "./presses.js";
import { requestRefresh } from "./state.js";
import { showToast } from "./toasts.js";

/**
 * Runs its action once at a time, shows a failure as a toast, and then has the page refreshed.
 * @param {{ label: string, action: () => unknown, kind?: string }} props
 */
export function Button({ label, action, kind }) {
  const isBusy = useRef(false);
  async function onClick() {
    if (isBusy.current) return;
    isBusy.current = true;
    try {
      await keepLockedDuring(action);
    } catch (error) {
      showToast(errorMessage(error), "bad");
    }
    isBusy.current = false;
    requestRefresh();
  }
  // With the key, Resume is another element than Pause, and does not inherit its focus.
  return h("button", { key: label, type: "button", class: kind, onClick }, label);
}
