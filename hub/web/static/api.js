// The hub's API. A sign-in link leaves a key in the address, which goes with each call beside the cookie.

const KEY = "nightdesk-key";
const given = new URLSearchParams(location.hash.slice(1)).get("key");
if (given) localStorage.setItem(KEY, given);
if (location.hash) history.replaceState(null, "", location.pathname + location.search);

export class SignedOut extends Error {}

export const hasKey = () => localStorage.getItem(KEY) !== null;

export async function request(path, body) {
  const response = await fetch(`api/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "X-Nightdesk-Key": localStorage.getItem(KEY), "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  });
  if (response.status === 401) throw new SignedOut();
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

export const call = async (path, body) => (await request(path, body)).json();
