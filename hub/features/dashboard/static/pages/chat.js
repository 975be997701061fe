// The operator's own conversation with the agent.

import { path, post } from "../api.js";
import { approvalCard } from "../cards.js";
import { h } from "../dom.js";
import { longPoll, pause, state } from "../live.js";
import { attachments, gallery } from "../pictures.js";
import { actions, button, code, composer, empty, heading, prose } from "../widgets.js";

async function followChat(address, context) {
  const { chat, signal, again } = context;
  let cursor = "";
  while (!signal.aborted && !state.isSignedOut) {
    try {
      const answer = await longPoll(`${address}/messages`, cursor, signal);
      if (!answer) continue;
      for (const message of answer.messages) chat.messages.set(message.key, message);
      Object.assign(chat, { isWorking: answer.working.length > 0, isRead: true });
      cursor = answer.cursor;
      again();
    } catch {
      cursor = "";
      await pause(2);
    }
  }
}

function message(address, { key, author, text, blocks, files, buttons, verdict }) {
  if (author !== "hub") return h("article.message.person", { key }, text);
  if (!blocks.length && !files.length) return null;
  const press = ({ label, token }, index) =>
    button(label, () => post(`${address}/clicks`, { token }), index ? "" : "primary");
  const report = verdict && h("a.button", { href: path`#/verdicts/${verdict.id}` }, "Full report");
  const shown = verdict ? gallery(verdict.pictures, 3) : attachments(files);
  const selector = `article.card.message.${buttons.length ? "needs" : ""}`;
  return h(selector, { key }, prose(blocks), shown, actions(buttons.map(press), report));
}

export function chat(context) {
  if (!state.viewer.is_operator) throw new Error("This chat is the operator's. Write in one of your sessions.");
  const name = context.parts[0] ?? "main";
  const address = `chats/web/${name}`;
  if (!context.chat) {
    context.chat = { messages: new Map() };
    followChat(address, context);
  }
  const { messages, isWorking, isRead } = context.chat;
  const say = (text) => post(`${address}/messages`, { text });
  const welcome = ["Write it below, and the agent answers here. ", code("!help"), " lists the commands."];
  return [
    heading("Chat"),
    isRead && !messages.size && empty("What should be done?", welcome),
    h(
      ".thread",
      { key: "thread", role: "log", "aria-label": "Conversation" },
      [...messages.values()].map((each) => message(address, each)),
      state.approvals.filter((approval) => approval.address !== `web:${name}`).map(approvalCard),
    ),
    composer(say, isWorking && button("Stop", () => say("!stop"))),
  ];
}
