// Text from people and agents. It only ever becomes text nodes, and is never parsed as HTML.

import { h } from "./preact.js";

/** @import { ComponentChildren } from "preact" */
/** @import { Block, Span } from "./types.js" */

const BLOCK_TAGS = { paragraph: "p", heading: "p", code: "pre", rule: "hr" };
const STYLE_TAGS = { bold: "strong", italic: "em", strike: "s", code: "code" };
const SAFE_LINK = /^(https?|mailto):/i;

/** @param {{ span: Span }} props */
function StyledText({ span }) {
  /** @type {ComponentChildren} */
  let content = span.text;
  for (const style of span.styles) content = h(STYLE_TAGS[style], null, content);
  if (!span.link || !SAFE_LINK.test(span.link)) return content;
  return h("a", { href: span.link, target: "_blank", rel: "noreferrer" }, content);
}

/** @param {{ block: Block }} props */
function ProseBlock({ block }) {
  const classes = [block.kind === "heading" && "heading", block.quoted && "quoted", block.tight && "tight"];
  return h(
    BLOCK_TAGS[block.kind],
    { class: classes.filter(Boolean).join(" "), style: { marginLeft: `${block.depth * 1.4}em` } },
    block.marker && h("span", { class: "marker" }, block.marker),
    block.spans.map((span) => h(StyledText, { span })),
  );
}

/**
 * Markdown, as the hub has parsed it.
 * @param {{ blocks: Block[] }} props
 */
export function Prose({ blocks }) {
  if (blocks.length === 0) return null;
  const content = blocks.map((block) => h(ProseBlock, { block }));
  return h("div", { class: "prose" }, content);
}

/**
 * What a check found. The gate puts selectors and commands in backticks, and those are shown as code.
 * @param {{ text: string }} props
 */
export function Finding({ text }) {
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 === 1 ? h("code", null, piece) : piece));
}
