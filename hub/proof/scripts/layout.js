// Says of each text, field and picture where it is and whether it can be read. It takes no screenshot, so it is cheap.

const MOST_PIECES = 2000;
const MOST_HIT_TESTS = 600;
const MOST_SCROLLS = 40;
const HIT_SHARES = [0.25, 0.7, 0.97, 0.02];

const hittableSheet = new CSSStyleSheet();
hittableSheet.replaceSync("* { pointer-events: auto !important }");

// A word that the cut would split goes whole, because a part of a secret could no longer be masked.
const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1).replace(/[!-~]+$/, "")}…` : text);
const brief = (text, most = 80) => cut(text.replace(/\s+/g, " ").trim(), most).toWellFormed();
// biome-ignore lint/performance/useDomNodeTextContent: hidden text is no part of what a reader sees.
const shownText = (element) => element?.innerText ?? "";
const holdsPoint = (box, x, y) => x >= box.x && x <= box.x + box.w && y >= box.y && y <= box.y + box.h;

/** @param {Mark} mark */
function labelOf({ kind, text, element, source }) {
  if (kind === "text") return brief(text);
  const named = ["aria-label", "placeholder", "alt", "name"].map((name) => element.getAttribute(name)).find(Boolean);
  return brief(named ?? source?.split("?")[0].split("/").pop() ?? "") || element.localName;
}

/**
 * "hidden" is meant, as with a closed menu. "cut" lies where no scrolling brings it into view.
 * @param {Mark} mark
 * @param {Box[]} boxes
 * @param {KnownFrames} known
 */
function reachOf(mark, boxes, known) {
  if (!boxes.length || !isShown(mark.element)) return "hidden";
  const frames = framesOf(mark, known);
  const isShut = (frame) => (frame.x.clips && frame.box.w <= 2) || (frame.y.clips && frame.box.h <= 2);
  if (frames.some(isShut) || boxes[0].x < -3000) return "hidden";
  const scrollsSideways = frames.some((frame) => frame.x.high > frame.x.low);
  const isWhole = (box) => {
    const part = approach(box, frames, 0.5)?.box;
    if (!part || mark.kind === "picture") return Boolean(part);
    return part.h >= 0.55 * Math.min(box.h, 40) && (scrollsSideways || part.w >= 0.75 * box.w);
  };
  if (isWhole(boxes[0]) && isWhole(boxes.at(-1))) return "shown";
  const isShortened = (style) => style.textOverflow === "ellipsis" || style.webkitLineClamp !== "none";
  return frames.some((frame) => isShortened(styleOf(frame.element))) ? "shown" : "cut";
}

// Whether an element that lies above a text hides it at that point, or prints other text over it.
function hidesPoint(above, mark, line, x, y) {
  if (!isShown(above) || opacityOf(above) < 0.7) return false;
  const style = styleOf(above);
  const isSolid = parseColour(style.backgroundColor)[3] >= 0.7 || /^(img|video|iframe)$/.test(above.localName);
  const isPatterned = style.backgroundImage !== "none" && !/rgba|transparent|svg|png/.test(style.backgroundImage);
  if ((isSolid || isPatterned) && holdsPoint(boxOf(above.getBoundingClientRect()), x, y)) return true;
  return (
    mark.kind === "text" &&
    !isClear(style.color) &&
    [...above.childNodes]
      .filter((node) => node.nodeType === Node.TEXT_NODE && node.data.trim() && node.data !== mark.text)
      .flatMap(boxesOf)
      .some((box) => holdsPoint(box, x, y) && overlap(box, line)?.h > 0.5 * Math.min(box.h, line.h))
  );
}

// What lies over the mark's first line, and what its contrast is. It gives null while that line is out of view.
function hitTest(mark, known) {
  const [line] = boxesOf(mark.node);
  const part = line && clipped(line, framesOf(mark, known));
  if (!part || part.h < 0.9 * Math.min(line.h, 40) || !isEnough(mark, line, part)) return null;
  const y = part.y + part.h / 2;
  let contrast = null;
  for (const x of [part.x + part.w / 2, part.x + Math.min(part.w / 4, 24)]) {
    const stack = mark.element.getRootNode().elementsFromPoint(x, y);
    const own = stack.findIndex((each) => each.contains(mark.element));
    const cover = stack.slice(0, Math.max(own, 0)).find((above) => hidesPoint(above, mark, line, x, y));
    if (cover) return { cover, contrast };
    if (own >= 0 && (mark.kind === "text" || mark.text)) contrast ??= contrastOf(mark.element, stack.slice(own));
  }
  return { cover: null, contrast };
}

// A fixed bar or column hides a text only if no scrolling frees it. The page's own scripts see none of this scrolling.
function hitTestAll(marks, scrolls) {
  const results = new Map();
  const starts = new Map();
  let known = new Map();
  for (const mark of marks) {
    if (results.size >= MOST_HIT_TESTS) break;
    let result = hitTest(mark, known);
    for (const share of HIT_SHARES) {
      if (result && !(result.cover && pinnedAround(result.cover))) break;
      if (scrolls-- <= 0) {
        result = null;
        break;
      }
      const way = approach(boxesOf(mark.node)[0], framesOf(mark, known), share, Boolean(result?.cover));
      const moves = way?.moves.filter((move) => Math.abs(move.left) + Math.abs(move.top) >= 1) ?? [];
      if (!moves.length) scrolls++;
      for (const { element, left, top } of moves) {
        if (!starts.has(element)) starts.set(element, { left: element.scrollLeft, top: element.scrollTop });
        element.scrollBy({ left, top, behavior: "instant" });
      }
      known = new Map();
      result = hitTest(mark, known) ?? result;
    }
    if (result) results.set(mark, result);
  }
  for (const [element, start] of starts) element.scrollTo({ ...start, behavior: "instant" });
  return results;
}

/** @param {Element | null} element */
function pinnedAround(element) {
  while (element && !/fixed|sticky/.test(styleOf(element).position)) element = parentOf(element);
  return element;
}

// A notice is a small fixed box with a button, such as one about cookies. Its reader can close it.
function describeCover(cover) {
  const pinned = pinnedAround(cover);
  const box = pinned && boxOf(pinned.getBoundingClientRect());
  const isNotice =
    box && box.y > 0 && box.w * box.h < 0.4 * innerWidth * innerHeight && pinned.matches("button, :has(button)");
  return { cover: brief(shownText(pinned ?? cover), 50), under_notice: Boolean(isNotice) };
}

// Whether the mark sticks out of the nearest box that is drawn around it.
function spills(mark, box, known) {
  for (let at = mark.kind === "text" ? mark.element : parentOf(mark.element); at; at = parentOf(at)) {
    const style = styleOf(at);
    if (at === document.body || style.overflow !== "visible" || at instanceof SVGElement) return false;
    if (!known.has(at)) {
      const isDrawn = !isClear(style.backgroundColor) || parseFloat(style.borderLeftWidth) > 0;
      known.set(at, isDrawn && style.display !== "contents" && boxOf(at.getBoundingClientRect()));
    }
    const outer = known.get(at);
    if (outer) {
      const sideways = Math.max(outer.x - box.x, box.x + box.w - outer.x - outer.w);
      return sideways > 20 || Math.max(outer.y - box.y, box.y + box.h - outer.y - outer.h) > 14;
    }
    if (/absolute|fixed/.test(style.position)) return false;
  }
  return false;
}

// How many times wider or taller than it should be a picture is drawn.
function stretchOf(element, box) {
  if (!element.naturalWidth || !box.h || styleOf(element).objectFit !== "fill" || /svg/.test(element.currentSrc))
    return 1;
  const ratio = box.w / box.h / (element.naturalWidth / element.naturalHeight);
  return Math.max(ratio, 1 / ratio) || 1;
}

/** @param {boolean} scrolls Whether to test what is out of view too. */
function layout(scrolls) {
  const { nodes, marks: all, roots } = collect();
  for (const animation of animationsIn(roots)) if (timeLeft(animation) < 3000) animation.finish();
  const marks = all
    .filter((mark) => (mark.kind === "text" ? /[\p{L}\p{N}]/u.test(mark.text) : /field|picture/.test(mark.kind)))
    .slice(0, MOST_PIECES);
  const known = new Map();
  const drawn = new Map();
  const pieces = marks.map((mark) => {
    const boxes = boxesOf(mark.node);
    const box = wholeBox(mark.node);
    const state = reachOf(mark, boxes, known);
    const style = styleOf(mark.element);
    return {
      key: mark.key,
      kind: mark.kind,
      label: labelOf(mark),
      box: onPage(box),
      state,
      size: mark.size ?? 0,
      lines: boxes.length,
      spills: state === "shown" && spills(mark, box, drawn),
      stretch: stretchOf(mark.element, box),
      look: digest(style.color + style.textDecorationLine + style.fontWeight + (mark.source ?? "")),
    };
  });
  for (const root of roots) root.adoptedStyleSheets.push(hittableSheet);
  const testable = marks.filter((mark, index) => mark.kind !== "picture" && pieces[index].state === "shown");
  const results = hitTestAll(testable, scrolls ? MOST_SCROLLS : 0);
  for (const root of roots) root.adoptedStyleSheets = root.adoptedStyleSheets.filter((each) => each !== hittableSheet);
  for (const [index, mark] of marks.entries()) {
    const result = results.get(mark);
    if (result?.cover) Object.assign(pieces[index], { state: "covered" }, describeCover(result.cover));
    else if (result) Object.assign(pieces[index], { state: "clear", contrast: result.contrast });
  }
  return {
    pieces,
    charts: chartsIn(nodes),
    controls: controlsIn(nodes),
    width: innerWidth,
    height: Math.max(pageScroller().scrollHeight, innerHeight),
    overflow: overflow(),
    fits_phones: /width|initial-scale/.test(document.querySelector("meta[name=viewport]")?.getAttribute("content")),
    scroll: [Math.round(scrollX), Math.round(scrollY)],
    paint: paint() + canvasDigest(),
  };
}

const overflow = () => Math.round(pageFrame(false).x.high - pageFrame(false).x.low);

// A digest of the page's colours, which tells whether it has a dark scheme.
function paint() {
  const styles = [...document.querySelectorAll("html, body, body *")]
    .slice(0, MOST_PIECES)
    .filter((each) => isShown(each))
    .map((each) => styleOf(each));
  return digest(styles.map((style) => style.color + style.backgroundColor).join());
}

/**
 * Waits until nothing has changed for `quiet` milliseconds, or until the limit.
 * @param {number} quiet
 * @param {number} limit
 */
async function calm(quiet, limit) {
  const start = performance.now();
  let changed = start;
  const observer = new MutationObserver(() => (changed = performance.now()));
  observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
  let drawing = canvasDigest();
  do {
    await sleep(100);
    await nextFrame();
    const latest = canvasDigest();
    // To draw an animation's frames would cost more than all else that is done on the page.
    const ending = animationsIn([document]).filter((each) => timeLeft(each) < 1000);
    for (const animation of ending) animation.finish();
    if (latest !== drawing || ending.length) changed = performance.now();
    drawing = latest;
  } while (performance.now() - changed < quiet && performance.now() - start < limit);
  observer.disconnect();
}

Object.assign(globalThis.nightdesk, { layout, overflow, paint, calm });
