// Builds and updates elements. Text only ever becomes text nodes.

const HANDLERS = ["onclick", "onsubmit", "oninput", "onchange", "onkeydown"];
const SVG_TAGS = ["svg", "path"];

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const keyOf = (node) => node.dataset?.key;

/** `h("a.row.wide", { href }, "text", child)`. The attributes may be left out, and so may any child that is false. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG_TAGS.includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  if (classes.some(Boolean)) node.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) node[name] = value;
    else if (name === "style") Object.assign(node.style, value);
    else if (name === "key") node.dataset.key = value;
    else if ((value ?? false) !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

/** Makes a node's children like these, and keeps the old ones where it can: with them focus, scrolling and typing. */
export function patch(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const old = Map.groupBy([...parent.childNodes], (node) => `${node.nodeName} ${keyOf(node)}`);
  const kept = wanted.map((node) => {
    const twin = old.get(`${node.nodeName} ${keyOf(node)}`)?.shift();
    return twin ? update(twin, node) : node;
  });
  for (const node of [...old.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of kept) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, node) {
  if (old instanceof Text) {
    if (old.data !== node.data) old.data = node.data;
    return old;
  }
  for (const name of HANDLERS) old[name] = node[name];
  if (node.hasAttribute("data-fills-itself")) return old;
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const value = node.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = node.style.cssText;
    else if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patch(old, [...node.childNodes]);
  return old;
}
