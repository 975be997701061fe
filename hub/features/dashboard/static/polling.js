// Waits for the hub to report a change.

import { get, path } from "./api.js";

const HIDDEN_TAB_SECONDS = 10;
const TIMEOUT_MS = 45_000;

/**
 * Waits for that long, or until the tab is shown or hidden.
 * @param {number} seconds
 */
export function pause(seconds) {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(seconds * 1000);
    signal.onabort = resolve;
    document.addEventListener("visibilitychange", resolve, { once: true, signal });
  });
}

/**
 * Gives the route's answer once it differs from the one that had this cursor, or null if the wait was interrupted.
 * A browser has only six connections to a host, so a hidden tab asks now and then, and holds none open.
 * @param {string} route
 * @param {string} cursor
 * @param {AbortSignal} [signal]
 */
export async function longPoll(route, cursor, signal) {
  if (document.hidden) await pause(cursor ? HIDDEN_TAB_SECONDS : 0);
  const interruption = new AbortController();
  const untilDone = { signal: interruption.signal };
  document.addEventListener("visibilitychange", () => interruption.abort(), untilDone);
  signal?.addEventListener("abort", () => interruption.abort(), untilDone);
  try {
    const query = cursor && !document.hidden ? path`?cursor=${cursor}` : "";
    return await get(route + query, AbortSignal.any([interruption.signal, AbortSignal.timeout(TIMEOUT_MS)]));
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
    return null;
  } finally {
    interruption.abort();
  }
}
