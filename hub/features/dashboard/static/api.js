// The hub's API. Signing in leaves a key in this origin's storage, which goes with each call beside the cookie.

/** @import { StoredFile } from "./types.js" */

const KEY = "nightdesk-key";

/** The hub does not know this browser, or no longer does. */
export class SignedOut extends Error {}

export const hasKey = () => localStorage.getItem(KEY) !== null;

/** @param {string} key */
export const saveKey = (key) => localStorage.setItem(KEY, key);

/**
 * @param {string} url
 * @param {{ method?: string, body?: object, signal?: AbortSignal }} options
 */
async function send(url, { method = "GET", body, signal } = {}) {
  const headers = { "X-Nightdesk-Key": localStorage.getItem(KEY) ?? "", "Content-Type": "application/json" };
  const response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) });
  if (response.ok) return response;
  if (response.status === 401) throw new SignedOut("You are signed out.");
  const answer = await response.json().catch(() => null);
  throw new Error(answer?.error?.message ?? `The hub cannot be reached (${response.status}).`);
}

/**
 * @param {string} route
 * @param {AbortSignal} [signal]
 */
export async function get(route, signal) {
  const response = await send(`api/v1/${route}`, { signal });
  return response.json();
}

/**
 * @param {string} method
 * @param {string} route
 * @param {object} [body]
 */
export async function call(method, route, body) {
  const response = await send(`api/v1/${route}`, { method, body });
  return response.json();
}

/** @param {string} route */
export const post = (route, body = {}) => call("POST", route, body);

/**
 * A tag for template strings, which URL-encodes the values that are put into a path.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/**
 * Gives the words to show for a failed call. `fetch` throws a TypeError when the network fails.
 * @param {unknown} error
 */
export function errorMessage(error) {
  if (error instanceof TypeError) return "The hub cannot be reached.";
  return error instanceof Error ? error.message : String(error);
}

/**
 * Fetches a file, and gives an object URL for it. The caller chooses the media type, so that no stored file can open
 * as a page of this origin.
 * @param {StoredFile} file
 */
export async function fileUrl({ source, blob = "", ticket = "" }, type = "application/octet-stream") {
  const route = source ?? path`blobs/${blob}?ticket=${ticket}`;
  const response = await send(`api/v1/${route}`);
  const data = await response.blob();
  return URL.createObjectURL(data.slice(0, data.size, type));
}

/** @param {string} code */
export async function signIn(code) {
  const response = await send("sign-in", { method: "POST", body: { code } });
  const { key } = await response.json();
  saveKey(key);
}

export async function signOut() {
  localStorage.removeItem(KEY);
  await send("sign-in", { method: "DELETE" }).finally(() => location.reload());
}
