// The web chat.

import { call, hasKey, SignedOut } from "./api.js";
import { element, hubMessage } from "./render.js";

const name = new URLSearchParams(location.search).get("chat") || "main";
const chat = `chats/web/${encodeURIComponent(name)}`;
const byId = (id) => document.getElementById(id);
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
const main = document.querySelector("main");
const shown = new Map();
let atTheEnd = true;

const report = (error) => (byId("connection").textContent = error instanceof TypeError ? "Reconnecting…" : error.message);
const post = (path, body) => call(path, body).catch(report);

function show(message) {
  const content = JSON.stringify(message);
  const old = shown.get(message.key);
  if (old?.content === content) return;
  const actions = message.buttons?.map(({ label, token }) => [label, () => post(`${chat}/clicks`, { token })]);
  const node = message.author === "hub" ? hubMessage(message, actions) : element("article", { className: "message person" }, message.text);
  if (old) old.node.replaceWith(node);
  else byId("messages").append(node);
  shown.set(message.key, { content, node });
}

async function followChat() {
  let query = "";
  while (true) {
    try {
      const { cursor, messages, working } = await call(`${chat}/messages${query}`);
      query = `?cursor=${cursor}`;
      messages.forEach(show);
      byId("connection").textContent = "";
      byId("composer").hidden = false;
      byId("welcome").hidden = shown.size > 0;
      byId("stop").hidden = working.length === 0;
    } catch (error) {
      if (error instanceof SignedOut) return;
      report(error);
      query = "";
      await pause(2);
    }
  }
}

async function followApprovals() {
  const choices = { allow: "Allow", always: "Always allow", deny: "Deny" };
  let listed = "";
  while (!byId("signed-out").offsetParent) {
    const { approvals } = await call("approvals").catch(() => ({ approvals: [] }));
    const others = approvals.filter(({ address }) => address !== `web:${name}`);
    if (listed !== (listed = others.map(({ id }) => id).join())) {
      const cards = others.map((approval) => {
        const decide = (choice) => () => post(`approvals/${approval.id}`, { choice }).then(() => card.remove());
        const card = hubMessage(approval, Object.entries(choices).map(([choice, label]) => [label, decide(choice)]));
        card.prepend(element("p", { className: "quoted" }, `Waiting in ${approval.address}`));
        return card;
      });
      byId("elsewhere").replaceChildren(...cards);
    }
    await pause(2);
  }
}

byId("composer").onsubmit = async (event) => {
  event.preventDefault();
  const text = byId("text").value;
  byId("text").value = "";
  atTheEnd = true;
  await call(`${chat}/messages`, { text }).catch((error) => {
    byId("text").value = text + byId("text").value;
    report(error);
  });
};
byId("text").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("composer").requestSubmit();
};
byId("stop").onclick = () => post(`${chat}/messages`, { text: "!stop" });
main.onscroll = () => (atTheEnd = main.scrollHeight - main.scrollTop - main.clientHeight < 60);
const keepAtTheEnd = new ResizeObserver(() => atTheEnd && main.scrollTo(0, main.scrollHeight));
["messages", "elsewhere"].forEach((id) => keepAtTheEnd.observe(byId(id)));

if (hasKey()) {
  followApprovals();
  await followChat();
}
for (const id of ["welcome", "messages", "composer"]) byId(id).hidden = true;
byId("signed-out").hidden = false;
