// Shows the page that the address names, and keeps it up to date.
//
// A page is a function of `{ parts, query, signal, again }` that gives its elements. It runs anew on every change.

import { explain, hasKey, keepKey, SignedOut } from "./api.js";
import { patch } from "./dom.js";
import { announce, changes, follow, state } from "./live.js";
import { campaign, campaigns } from "./pages/campaigns.js";
import { chat } from "./pages/chat.js";
import { cost } from "./pages/cost.js";
import { memory } from "./pages/memory.js";
import { overview } from "./pages/overview.js";
import { audit, rules } from "./pages/policy.js";
import { job, schedules } from "./pages/schedules.js";
import { session, sessions } from "./pages/sessions.js";
import { confirmLink, signedOut, takeWantedPage } from "./pages/sign-in.js";
import { verdict } from "./pages/verdict.js";
import { forgetPictures } from "./pictures.js";
import { guardPresses } from "./presses.js";
import { shell } from "./shell.js";
import { empty, heading } from "./widgets.js";

const PAGES = new Map([
  ["", [overview]],
  ["chat", [chat]],
  ["sessions", [sessions, session]],
  ["campaigns", [campaigns, campaign]],
  ["verdicts", [missing, verdict]],
  ["schedules", [schedules, job]],
  ["memory", [memory]],
  ["cost", [cost]],
  ["rules", [rules]],
  ["audit", [audit]],
]);

const main = document.querySelector("main");
const bar = document.getElementById("shell");
let visit;

function missing() {
  return [heading("Not found"), empty("There is no such page", "Choose one from the menu.")];
}

async function content({ name, context }) {
  if (name === "sign-in") return confirmLink(context);
  if (state.isSignedOut) return signedOut(context);
  if (!state.viewer) return !state.isConnected && [heading("Reconnecting…"), empty("The hub cannot be reached")];
  const [whole, one = whole] = PAGES.get(name) ?? [missing];
  return (context.parts.length ? one : whole)(context);
}

function drawShell() {
  bar.hidden = state.isSignedOut || !state.viewer || visit.name === "sign-in";
  patch(bar, !bar.hidden && shell(visit.name));
}

function drawTitle() {
  const waiting = state.approvals.length ? `(${state.approvals.length}) ` : "";
  document.title = waiting + [main.querySelector("h1")?.textContent, "Nightdesk"].filter(Boolean).join(" · ");
}

function show(nodes) {
  const isAtTheEnd = innerHeight + scrollY > document.body.scrollHeight - 80;
  if (!visit.isShown) {
    main.replaceChildren();
    if (visit.takesFocus) main.focus({ preventScroll: true });
    scrollTo(0, 0);
    const current = bar.querySelector("[aria-current]");
    current?.parentNode.scrollTo(current.offsetLeft - innerWidth / 2 + current.offsetWidth / 2, 0);
  }
  patch(main, nodes);
  if (main.querySelector(".thread") && (isAtTheEnd || !visit.isShown)) scrollTo(0, document.body.scrollHeight);
  drawTitle();
  visit.isShown = true;
}

/** One reading at a time: changes that come meanwhile are caught up in one more. */
async function refresh() {
  const mine = visit;
  drawShell();
  drawTitle();
  mine.isStale = true;
  if (mine.isReading || (document.hidden && mine.isShown && !state.isSignedOut)) return;
  mine.isReading = true;
  while (mine.isStale && mine === visit) {
    mine.isStale = false;
    const nodes = await content(mine).catch((error) => {
      if (error instanceof SignedOut) {
        state.isSignedOut = true;
        announce();
      }
      return mine.isShown ? null : [heading("This page cannot be shown"), empty(explain(error))];
    });
    if (nodes && mine === visit) show(nodes);
  }
  mine.isReading = false;
}

/** The operator's link leaves its key in the address, or word that it was spent. */
function takeLinkResult() {
  const given = new URLSearchParams(location.hash.slice(1));
  if (given.has("key")) keepKey(given.get("key"));
  if (given.has("spent")) history.replaceState(null, "", hasKey() ? "#/" : "#/?spent");
  if (given.has("key")) history.replaceState(null, "", given.has("page") ? `#/${given.get("page")}` : takeWantedPage());
}

function navigate() {
  const [place, query] = location.hash.slice(2).split("?");
  const [name, ...parts] = place.split("/");
  const leaving = new AbortController();
  let timer;
  function again(seconds = 0) {
    clearTimeout(timer);
    timer = setTimeout(() => leaving.signal.aborted || refresh(), seconds * 1000);
  }
  visit?.leaving.abort();
  document.querySelector("dialog")?.close();
  forgetPictures();
  const context = { parts, query: new URLSearchParams(query), signal: leaving.signal, again };
  visit = { name, context, leaving, takesFocus: Boolean(visit) };
  refresh();
}

guardPresses();
takeLinkResult();
state.isSignedOut = !hasKey();
document.getElementById("skip").onclick = () => main.focus();
addEventListener("hashchange", navigate);
changes.addEventListener("change", refresh);
navigate();
follow();
