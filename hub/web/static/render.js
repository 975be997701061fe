// Builds elements from parsed messages. Text only ever becomes text nodes.

import { request } from "./api.js";

const BLOCK_TAGS = { paragraph: "p", heading: "h3", code: "pre", rule: "hr" };
const STYLE_TAGS = { bold: "strong", italic: "em", strike: "s", code: "code" };
const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function span({ text, styles, link }) {
  const styled = styles.reduce((inner, style) => element(STYLE_TAGS[style], {}, inner), text);
  return link ? element("a", { href: link, target: "_blank", rel: "noreferrer" }, styled) : styled;
}

function block({ kind, spans, quoted, depth, marker, tight }) {
  const node = element(BLOCK_TAGS[kind], {}, ...spans.map(span));
  if (marker) node.prepend(element("span", { className: "marker" }, marker));
  node.classList.toggle("quoted", quoted);
  node.classList.toggle("tight", tight);
  node.style.marginLeft = `${depth * 1.4}em`;
  return node;
}

function attachment({ name, blob, media_type }) {
  const link = element("a", { download: name }, name);
  const isPicture = PICTURES.includes(media_type);
  request(`blobs/${blob}`)
    .then((response) => response.blob())
    .then((data) => {
      // Any other type could be opened as a page of this origin.
      link.href = URL.createObjectURL(data.slice(0, data.size, isPicture ? media_type : "application/octet-stream"));
      if (isPicture) link.replaceChildren(element("img", { src: link.href, alt: name }));
    })
    .catch(() => link.append(" (not available)"));
  return element("p", {}, link);
}

export function hubMessage({ blocks, files }, actions) {
  const node = element("article", { className: "message" }, ...blocks.map(block), ...files.map(attachment));
  if (actions.length) {
    const buttons = actions.map(([label, onclick], index) => element("button", { onclick, className: index ? "" : "primary" }, label));
    node.append(element("div", { className: "actions" }, ...buttons));
    node.classList.add("waiting");
  }
  return node;
}
