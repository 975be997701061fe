// What all pages share, kept up to date by one long poll.

import { get, path, SignedOut } from "./api.js";

const ROLES = ["asker", "approver", "owner"];
const BETWEEN_CHANGES = 0.4;
const WHILE_HIDDEN = 10;
const LONGEST_RETRY = 8;

export const state = { viewer: null, approvals: [], isConnected: true, isSignedOut: false };
export const changes = new EventTarget();
export const announce = () => changes.dispatchEvent(new Event("change"));
export const hasRole = (role) => ROLES.indexOf(state.viewer.role) >= ROLES.indexOf(role);

/** Ends early when the tab is shown or hidden. */
export function pause(seconds) {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(seconds * 1000);
    signal.onabort = resolve;
    document.addEventListener("visibilitychange", resolve, { once: true, signal });
  });
}

/** A browser has only six connections to a host, so a hidden tab holds none open. */
export async function longPoll(address, cursor, signal) {
  const ending = new AbortController();
  const options = { signal: ending.signal };
  if (document.hidden) await pause(cursor ? WHILE_HIDDEN : 0);
  document.addEventListener("visibilitychange", () => ending.abort(), options);
  signal?.addEventListener("abort", () => ending.abort(), options);
  try {
    const query = cursor && !document.hidden ? path`?cursor=${cursor}` : "";
    return await get(address + query, AbortSignal.any([ending.signal, AbortSignal.timeout(45_000)]));
  } catch (error) {
    if (!ending.signal.aborted) throw error;
    return null;
  } finally {
    ending.abort();
  }
}

async function notify(approvals) {
  navigator.setAppBadge?.(approvals.length).catch(() => {});
  if (!state.viewer || window.Notification?.permission !== "granted" || document.hasFocus()) return;
  if (!hasRole("approver")) return;
  for (const { id, workspace, address } of approvals) {
    if (state.approvals.some((known) => known.id === id)) continue;
    const body = `An agent in ${workspace} waits for you (${address}).`;
    new Notification("Approval needed", { body, tag: id, icon: "static/icon-192.png" }).onclick = () => {
      location.hash = "#/";
      window.focus();
    };
  }
}

export async function follow() {
  let cursor = "";
  let failures = 0;
  while (!state.isSignedOut) {
    try {
      const answer = await longPoll("dashboard/changes", cursor);
      cursor = answer?.cursor ?? "";
      if (!answer?.viewer) continue;
      // A phone's browser refuses notifications from a page, and that must not stop the updates.
      notify(answer.approvals).catch(() => {});
      Object.assign(state, { viewer: answer.viewer, approvals: answer.approvals, isConnected: true });
      failures = 0;
    } catch (error) {
      Object.assign(state, { isConnected: false, isSignedOut: error instanceof SignedOut });
      cursor = "";
      failures += 1;
    }
    announce();
    await pause(Math.min(BETWEEN_CHANGES * 2 ** failures, LONGEST_RETRY));
  }
}
