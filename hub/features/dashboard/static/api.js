// The hub's API. Signing in leaves a key in this origin's storage, which goes with each call beside the cookie.

const KEY = "nightdesk-key";

export class SignedOut extends Error {}

export const hasKey = () => localStorage.getItem(KEY) !== null;
export const keepKey = (key) => localStorage.setItem(KEY, key);

async function send(url, { method = "GET", body, signal } = {}) {
  const headers = { "X-Nightdesk-Key": localStorage.getItem(KEY), "Content-Type": "application/json" };
  const response = await fetch(url, { method, headers, signal, body: body && JSON.stringify(body) });
  if (response.ok) return response;
  if (response.status === 401) throw new SignedOut("You are signed out.");
  const answer = await response.json().catch(() => null);
  throw new Error(answer?.error?.message ?? `The hub cannot be reached (${response.status}).`);
}

export const get = async (path, signal) => (await send(`api/v1/${path}`, { signal })).json();
export const call = async (method, path, body) => (await send(`api/v1/${path}`, { method, body })).json();
export const post = (path, body = {}) => call("POST", path, body);

/** A tag for templates, which encodes what is put into a path. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export const explain = (error) => (error instanceof TypeError ? "The hub cannot be reached." : error.message);

/** The type is ours to choose, so that no stored file can open as a page of this origin. */
export async function fileUrl({ source, blob, ticket = "" }, type = "application/octet-stream") {
  const data = await (await send(`api/v1/${source ?? path`blobs/${blob}?ticket=${ticket}`}`)).blob();
  return URL.createObjectURL(data.slice(0, data.size, type));
}

export async function signIn(code) {
  keepKey((await (await send("sign-in", { method: "POST", body: { code } })).json()).key);
}

export async function signOut() {
  localStorage.removeItem(KEY);
  await send("sign-in", { method: "DELETE" }).finally(() => location.reload());
}
