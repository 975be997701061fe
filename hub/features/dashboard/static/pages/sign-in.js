// The pages of someone who is not signed in.

import { signIn } from "../api.js";
import { h } from "../dom.js";
import { button, code } from "../widgets.js";

const WANTED = "nightdesk-wanted";

const door = (...content) =>
  h(".card.door", h("img", { src: "static/icon.svg", alt: "", width: 56, height: 56 }), h("h1", "Sign in"), content);

/** Where the person was going when they were asked to sign in, such as a verdict from a pull request. */
export function takeWantedPage() {
  const page = localStorage.getItem(WANTED) ?? "#/";
  localStorage.removeItem(WANTED);
  return page;
}

export function signedOut({ query, parts }) {
  if (parts.length) localStorage.setItem(WANTED, location.hash);
  return door(
    query.has("spent") && h("p.problem", "That link has been used, or is too old."),
    h("p", "Write ", code("!dashboard"), " to the bot in your chat, and it sends you a link in private."),
    h("p.hint", "On the hub's own machine, ", code("nightdesk link"), " prints one."),
  );
}

export function confirmLink({ parts: [secret = ""] }) {
  async function enter() {
    await signIn(secret);
    history.replaceState(null, "", takeWantedPage());
    location.reload();
  }
  return door(
    h("p", "This link works once. It signs this browser in to Nightdesk for 30 days."),
    button("Sign in", enter, "primary"),
  );
}
