// The operator's own conversation with the agent.

import { path, post } from "../api.js";
import { Button } from "../button.js";
import { ApprovalCards } from "../cards.js";
import { Composer, Thread } from "../conversation.js";
import { Attachments, Gallery } from "../pictures.js";
import { longPoll, pause } from "../polling.js";
import { h, useLayoutEffect, useState } from "../preact.js";
import { Prose } from "../prose.js";
import { ErrorPage } from "../router.js";
import { useHub, useIsOperator } from "../state.js";
import { Actions, Empty, Heading } from "../widgets.js";

/** @import { PageLoader } from "../router.js" */
/** @import { Block, ChatButton, Screenshot, StoredFile } from "../types.js" */

/** @typedef {{ key: string, author: "person", text: string }} PersonMessage */

/**
 * @typedef {object} HubMessage
 * @property {string} key
 * @property {"hub"} author
 * @property {Block[]} blocks
 * @property {StoredFile[]} files
 * @property {ChatButton[]} buttons
 * @property {{ id: string, pictures: Screenshot[] } | null} verdict
 */

/** @typedef {PersonMessage | HubMessage} Message */
/** @typedef {{ messages: Message[], isWorking: boolean }} Chat */

const RETRY_SECONDS = 2;

/**
 * Reports the whole chat after each change, until the signal ends it.
 * @param {string} route
 * @param {(chat: Chat) => void} onChange
 * @param {AbortSignal} signal
 */
async function pollChat(route, onChange, signal) {
  /** @type {Map<string, Message>} */
  const messages = new Map();
  let cursor = "";
  while (!signal.aborted) {
    try {
      /** @type {{ cursor: string, messages: Message[], working: unknown[] } | null} */
      const answer = await longPoll(`${route}/messages`, cursor, signal);
      if (!answer) continue;
      for (const message of answer.messages) messages.set(message.key, message);
      cursor = answer.cursor;
      onChange({ messages: [...messages.values()], isWorking: answer.working.length > 0 });
    } catch {
      cursor = "";
      await pause(RETRY_SECONDS);
    }
  }
}

/**
 * Gives null until the chat has been read.
 * @param {string} route
 */
function useChat(route) {
  const [chat, setChat] = useState(/** @type {Chat | null} */ (null));
  useLayoutEffect(() => {
    const polling = new AbortController();
    pollChat(route, setChat, polling.signal);
    return () => polling.abort();
  }, [route]);
  return chat;
}

/** @type {PageLoader} */
export async function loadChat({ parts: [name = "main"] }) {
  return h(ChatPage, { name });
}

/** @param {{ name: string }} props */
function ChatPage({ name }) {
  const isOperator = useIsOperator();
  if (isOperator) return h(OperatorChat, { name });
  return h(ErrorPage, { message: "This chat is the operator's. Write in one of your sessions." });
}

/** @param {{ name: string }} props */
function OperatorChat({ name }) {
  const route = `chats/web/${name}`;
  const chat = useChat(route);
  const { approvals } = useHub();
  // This chat's own approvals are among its messages.
  const otherApprovals = approvals.filter(({ address }) => address !== `web:${name}`);
  /** @param {string} text */
  const send = (text) => post(`${route}/messages`, { text });
  const welcome = ["Write it below, and the agent answers here. ", h("code", null, "!help"), " lists the commands."];
  return [
    h(Heading, { title: "Chat" }),
    chat?.messages.length === 0 && h(Empty, { title: "What should be done?" }, welcome),
    h(
      Thread,
      { role: "log", label: "Conversation" },
      chat?.messages.map((message) => h(ChatMessage, { key: message.key, route, message })),
      h(ApprovalCards, { approvals: otherApprovals }),
    ),
    h(Composer, { send }, chat?.isWorking && h(Button, { label: "Stop", action: () => send("!stop") })),
  ];
}

/** @param {{ route: string, message: Message }} props */
function ChatMessage({ route, message }) {
  if (message.author !== "hub") return h("article", { class: "message person" }, message.text);
  const { blocks, files, buttons, verdict } = message;
  if (blocks.length === 0 && files.length === 0) return null;
  const choices = buttons.map(({ label, token }, index) =>
    h(Button, { label, action: () => post(`${route}/clicks`, { token }), kind: index === 0 ? "primary" : undefined }),
  );
  const reportLink = verdict && h("a", { class: "button", href: path`#/verdicts/${verdict.id}` }, "Full report");
  return h(
    "article",
    { class: buttons.length > 0 ? "card message needs" : "card message" },
    h(Prose, { blocks }),
    verdict ? h(Gallery, { screenshots: verdict.pictures, maxPages: 3 }) : h(Attachments, { files }),
    h(Actions, null, choices, reportLink),
  );
}
