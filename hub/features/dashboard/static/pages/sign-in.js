// The pages for someone who is not signed in.

import { signIn } from "../api.js";
import { Button } from "../button.js";
import { h, useLayoutEffect } from "../preact.js";

/** @import { ComponentChildren } from "preact" */
/** @import { Route } from "../router.js" */

const WANTED_PAGE = "nightdesk-wanted";

/** Gives the page that the person was going to when they were asked to sign in, such as a pull request's verdict. */
export function takeWantedPage() {
  const page = localStorage.getItem(WANTED_PAGE) ?? "#/";
  localStorage.removeItem(WANTED_PAGE);
  return page;
}

/** @param {{ children?: ComponentChildren }} props */
function SignInCard({ children }) {
  const icon = h("img", { src: "static/icon.svg", alt: "", width: 56, height: 56 });
  return h("div", { class: "card door" }, icon, h("h1", null, "Sign in"), children);
}

/** @param {{ route: Route }} props */
export function SignedOutPage({ route }) {
  useLayoutEffect(() => {
    if (route.parts.length > 0) localStorage.setItem(WANTED_PAGE, location.hash);
  }, [route]);
  return h(
    SignInCard,
    null,
    route.query.has("spent") && h("p", { class: "problem" }, "That link has been used, or is too old."),
    h(
      "p",
      null,
      "Write ",
      h("code", null, "!dashboard"),
      " to the bot in your chat, and it sends you a link in private.",
    ),
    h("p", { class: "hint" }, "On the hub's own machine, ", h("code", null, "nightdesk link"), " prints one."),
  );
}

/** @param {{ route: Route }} props */
export function ConfirmLinkPage({ route }) {
  async function confirm() {
    await signIn(route.parts[0] ?? "");
    history.replaceState(null, "", takeWantedPage());
    location.reload();
  }
  return h(
    SignInCard,
    null,
    h("p", null, "This link works once. It signs this browser in to Nightdesk for 30 days."),
    h(Button, { label: "Sign in", action: confirm, kind: "primary" }),
  );
}
