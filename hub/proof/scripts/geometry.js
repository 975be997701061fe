// Where things are, and where a person's scrolling can bring them. It errs towards "reachable": the pixels decide.

/** @typedef {{ x: number, y: number, w: number, h: number }} Box */

/**
 * Whether a frame clips in one direction, and how far it can be scrolled from where it is now.
 * @typedef {{ clips: boolean, low: number, high: number }} Axis
 */

/**
 * An element that clips or scrolls its content.
 * @typedef {{ element: Element, box: Box, x: Axis, y: Axis }} Frame
 */

/** @typedef {Map<Element, Frame[]>} KnownFrames */

/**
 * @param {Element} element
 * @param {string} [pseudo]
 */
const styleOf = (element, pseudo) => getComputedStyle(element, pseudo);
/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const boxOf = ({ x, y, width, height }) => ({ x, y, w: width, h: height });
const viewport = () => ({ x: 0, y: 0, w: innerWidth, h: innerHeight });
const pageScroller = () => document.scrollingElement ?? document.documentElement;
const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host ?? null;

function childrenOf(element) {
  const assigned = element.localName === "slot" ? element.assignedNodes() : [];
  return assigned.length ? assigned : [...(element.shadowRoot ?? element).childNodes];
}

/**
 * A place in the tree outlives the node in it, so a page that redraws itself keeps its keys.
 * @param {Node} node
 */
function keyOf(node) {
  const parent = parentOf(node);
  return parent ? `${keyOf(parent)}.${childrenOf(parent).indexOf(node)}` : "0";
}

/**
 * @param {Box} a
 * @param {Box} b
 */
function overlap(a, b) {
  const x = Math.max(a.x, b.x);
  const y = Math.max(a.y, b.y);
  const w = Math.min(a.x + a.w, b.x + b.w) - x;
  const h = Math.min(a.y + a.h, b.y + b.h) - y;
  return w > 0 && h > 0 ? { x, y, w, h } : null;
}

/** @param {Node} textNode */
function rangeOf(textNode, range = new Range()) {
  range.selectNodeContents(textNode);
  return range;
}

// The browser keeps every range up to date until it is collected, so measuring uses the same one throughout.
const ruler = new Range();

function boxesOf(node) {
  const isText = node.nodeType === Node.TEXT_NODE;
  const rects = isText ? rangeOf(node, ruler).getClientRects() : [node.getBoundingClientRect()];
  return [...rects].map(boxOf).filter((box) => box.w > 0 && box.h > 0);
}

const wholeBox = (node) =>
  boxOf((node.nodeType === Node.TEXT_NODE ? rangeOf(node, ruler) : node).getBoundingClientRect());
/** @type {(box: Box, scroll?: { scrollX: number, scrollY: number }) => number[]} */
const onPage = (box, scroll = window) => [box.x + scroll.scrollX, box.y + scroll.scrollY, box.w, box.h].map(Math.round);

// The box that a turning element has at rest, whatever its angle is now.
function upright(element) {
  const box = boxOf(element.getBoundingClientRect());
  const w = element.offsetWidth || element.clientWidth || box.w;
  const h = element.offsetHeight || element.clientHeight || box.h;
  return { x: box.x + (box.w - w) / 2, y: box.y + (box.h - h) / 2, w, h };
}

/** @param {Element | null} element */
function isShown(element) {
  if (!element) return false;
  if (element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return true;
  return styleOf(element).display === "contents" && isShown(parentOf(element));
}

function viewportOverflowSource() {
  const root = document.documentElement;
  return styleOf(root).overflow === "visible" && document.body ? document.body : root;
}

/** @param {CSSStyleDeclaration} style */
const holdsFixed = (style) =>
  ["transform", "translate", "scale", "rotate", "filter", "perspective"].some((name) => style[name] !== "none") ||
  /paint|layout|strict|content/.test(style.contain) ||
  /transform/.test(style.willChange);

/**
 * @param {string} overflow
 * @param {number} at
 * @param {number} room
 * @param {boolean} backwards
 * @returns {Axis}
 */
function axis(overflow, at, room, backwards) {
  const span = /auto|scroll/.test(overflow) ? Math.max(0, room) : null;
  const [low, high] = span === null ? [0, 0] : backwards || at < 0 ? [-span - at, -at] : [-at, span - at];
  return { clips: overflow !== "visible", low, high };
}

/**
 * @param {Element} element
 * @param {Box} box
 * @param {CSSStyleDeclaration} style
 * @param {string} overflowX
 * @param {string} overflowY
 * @returns {Frame}
 */
function frameOf(element, box, style, overflowX, overflowY) {
  const flow = style.display.includes("flex") && element !== pageScroller() ? style.flexDirection : "";
  const leftwards = (style.direction === "rtl") !== (flow === "row-reverse");
  return {
    element,
    box,
    x: axis(overflowX, element.scrollLeft, element.scrollWidth - element.clientWidth, leftwards),
    y: axis(overflowY, element.scrollTop, element.scrollHeight - element.clientHeight, flow === "column-reverse"),
  };
}

/** @param {boolean} fixed */
function pageFrame(fixed) {
  const style = styleOf(viewportOverflowSource());
  const overflow = (value) => (fixed ? "hidden" : value === "visible" ? "auto" : value);
  const frame = frameOf(pageScroller(), viewport(), style, overflow(style.overflowX), overflow(style.overflowY));
  if (!fixed && pageScroller().clientHeight > innerHeight)
    frame.y.high = pageScroller().scrollHeight - innerHeight - scrollY;
  return frame;
}

/**
 * The boxes that clip or scroll what is in this element, innermost first. `known` holds for one layout only.
 * @param {Element | null} element
 * @param {KnownFrames} known
 * @returns {Frame[]}
 */
function framesInside(element, known) {
  if (!element) return [pageFrame(false)];
  if (!known.has(element)) {
    const style = styleOf(element);
    const clips =
      style.overflow !== "visible" &&
      !/^(inline|contents|table-row.*)$/.test(style.display) &&
      element !== document.documentElement &&
      element !== viewportOverflowSource();
    const own = clips
      ? [frameOf(element, boxOf(element.getBoundingClientRect()), style, style.overflowX, style.overflowY)]
      : [];
    known.set(element, [...own, ...framesAround(element, known)]);
  }
  return known.get(element);
}

/**
 * @param {Element} element
 * @param {KnownFrames} known
 * @returns {Frame[]}
 */
function framesAround(element, known) {
  const { position } = styleOf(element);
  let parent = element.matches(":modal, :popover-open") ? null : parentOf(element);
  if (position === "fixed" || position === "absolute") {
    const holds = (style) => holdsFixed(style) || (position === "absolute" && style.position !== "static");
    while (parent && !holds(styleOf(parent))) parent = parentOf(parent);
    if (!parent && position === "fixed") return [pageFrame(true)];
  }
  return framesInside(parent, known);
}

/**
 * @param {Box} box
 * @param {Frame} frame
 */
function clipTo(box, frame) {
  const { x, w } = frame.x.clips ? frame.box : box;
  const { y, h } = frame.y.clips ? frame.box : box;
  return overlap(box, { x, y, w, h });
}

/**
 * @param {Box} box
 * @param {Frame[]} frames
 */
const clipped = (box, frames) => frames.reduce((left, frame) => left && clipTo(left, frame), box);

/**
 * The scrolling that puts the box at that share of each frame's height, and what then shows of it.
 * @param {Box} box
 * @param {Frame[]} frames
 * @param {number} share
 * @param {boolean} [sideways] Whether to put it at that share of the width too, even if it is in view.
 */
function approach(box, frames, share, sideways = false) {
  const moves = [];
  for (const frame of frames) {
    const room = frame.box;
    const inside = box.x >= room.x && box.x + box.w <= room.x + room.w;
    const indent = (sideways ? share : 0.1) * Math.max(0, room.w - box.w);
    const left = inside && !sideways ? 0 : clamp(box.x - room.x - indent, frame.x.low, frame.x.high);
    const top = clamp(box.y - room.y - share * Math.max(0, room.h - box.h), frame.y.low, frame.y.high);
    moves.push({ element: frame.element, left, top });
    box = clipTo({ ...box, x: box.x - left, y: box.y - top }, frame);
    if (!box) return null;
  }
  return { moves, box };
}
