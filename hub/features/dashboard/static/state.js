// What all pages share: who is signed in, and which approvals wait. One long poll keeps it up to date.

import { hasKey, SignedOut } from "./api.js";
import { longPoll, pause } from "./polling.js";
import { createContext, useCallback, useContext, useLayoutEffect, useState } from "./preact.js";

/** @import { Approval, Role, Viewer } from "./types.js" */

/**
 * @typedef {object} HubState
 * @property {Viewer | null} viewer It is null until the hub has first answered.
 * @property {Approval[]} approvals
 * @property {boolean} isConnected
 * @property {boolean} isSignedOut
 */

const ROLES = ["asker", "approver", "owner"];
const POLL_GAP_SECONDS = 0.4;
const LONGEST_RETRY_SECONDS = 8;

/** @type {HubState} */
const INITIAL_STATE = { viewer: null, approvals: [], isConnected: true, isSignedOut: false };

export const HubContext = createContext(INITIAL_STATE);
export const useHub = () => useContext(HubContext);

/** @type {(viewer: Viewer | null, role: Role) => boolean} */
const hasRole = (viewer, role) => viewer !== null && ROLES.indexOf(viewer.role) >= ROLES.indexOf(role);

export const useIsApprover = () => hasRole(useHub().viewer, "approver");
export const useIsOperator = () => useHub().viewer?.is_operator ?? false;

/** Sends a "refresh" event whenever the page's data may be out of date. */
export const refreshes = new EventTarget();
export const requestRefresh = () => refreshes.dispatchEvent(new Event("refresh"));

/**
 * Sets the app's badge, and shows a notification for each new approval.
 * @param {HubState} before
 * @param {Approval[]} approvals
 */
async function notify(before, approvals) {
  navigator.setAppBadge?.(approvals.length).catch(() => {});
  if (window.Notification?.permission !== "granted" || document.hasFocus()) return;
  if (!hasRole(before.viewer, "approver")) return;
  for (const { id, workspace, address } of approvals) {
    if (before.approvals.some((known) => known.id === id)) continue;
    const body = `An agent in ${workspace} waits for you (${address}).`;
    const notification = new Notification("Approval needed", { body, tag: id, icon: "static/icon-192.png" });
    notification.onclick = () => {
      location.hash = "#/";
      window.focus();
    };
  }
}

/**
 * Reports the hub's state after each change, until the signal ends it.
 * @param {(state: HubState) => void} onChange
 * @param {AbortSignal} signal
 */
async function pollHub(onChange, signal) {
  let state = INITIAL_STATE;
  let cursor = "";
  let failures = 0;
  while (!signal.aborted) {
    try {
      /** @type {{ cursor: string, viewer?: Viewer, approvals: Approval[] } | null} */
      const answer = await longPoll("dashboard/changes", cursor, signal);
      cursor = answer?.cursor ?? "";
      if (!answer?.viewer) continue;
      // A phone's browser refuses notifications from a page, and that must not stop the updates.
      notify(state, answer.approvals).catch(() => {});
      state = { viewer: answer.viewer, approvals: answer.approvals, isConnected: true, isSignedOut: false };
      failures = 0;
    } catch (error) {
      state = { ...state, isConnected: false, isSignedOut: error instanceof SignedOut };
      cursor = "";
      failures += 1;
    }
    if (signal.aborted) return;
    onChange(state);
    requestRefresh();
    await pause(Math.min(POLL_GAP_SECONDS * 2 ** failures, LONGEST_RETRY_SECONDS));
  }
}

/** Follows the hub for as long as the person is signed in. Only the root component calls this. */
export function useHubPolling() {
  const [hub, setHub] = useState(() => ({ ...INITIAL_STATE, isSignedOut: !hasKey() }));
  useLayoutEffect(() => {
    if (hub.isSignedOut) return;
    const polling = new AbortController();
    pollHub(setHub, polling.signal);
    return () => polling.abort();
  }, [hub.isSignedOut]);
  const onSignedOut = useCallback(() => setHub((state) => ({ ...state, isSignedOut: true })), []);
  return { hub, onSignedOut };
}
