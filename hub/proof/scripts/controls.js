// Lists the page's links and controls, and gets a control ready to be used.

const MOST_CONTROLS = 400;
const MOST_LINKS = 1000;
const ROLES = /^(button|tab|switch|checkbox|radio|combobox|option|menuitem\w*)$/;
const TYPED = /^(text|search|email|url|tel|number|password|textarea)$/;
const ACTING_LINKS = "[onclick*=confirm], [data-confirm], [data-method], [data-turbo-method]";
const SAMPLES = {
  email: "quokka@example.org",
  url: "https://example.org/",
  tel: "5550100",
  number: "2",
  password: "Long-enough-42!",
  date: "2020-02-03",
  time: "10:30",
  month: "2020-02",
  "datetime-local": "2020-02-03T10:30",
};

const isTyped = (element) => /^(input|textarea)$/.test(element.localName) && TYPED.test(element.type);
const isSubmit = (element) => Boolean(element.form) && /^(submit|image)$/.test(element.type);
const hintOf = (field) =>
  [field.type, field.name, field.id, field.placeholder, field.ariaLabel, field.labels?.[0]?.textContent].join(" ");
const isSearch = (field) => /search|filter|find|query|\bq\b/i.test(hintOf(field));

function shapeOf(element) {
  const tags = [];
  for (let at = parentOf(element); at && tags.length < 4; at = parentOf(at)) tags.push(at.localName);
  return `${tags.join("<")} ${element.localName}.${element.classList[0] ?? ""}`;
}

function nameOf(element) {
  const words = /^(input|select|textarea)$/.test(element.localName)
    ? [
        shownText(element.labels?.[0]),
        element.placeholder,
        /submit|button/.test(element.type) && element.value,
        element.name,
      ]
    : [shownText(element), element.querySelector("[alt]")?.alt];
  return brief([element.ariaLabel, ...words, element.title].find((text) => text?.trim?.()) ?? "", 60);
}

// A link that leads to another page, or to a place on this one, is followed, and not tried, unless something keeps a click from reaching it.
function isTriedLink(link) {
  const address = link.getAttribute("href");
  const isPlain = link.getAttributeNames().every((name) => /^(href|class|title|id)$/.test(name));
  if (isPlain && anchorOf(link).has_anchor && isShown(document.getElementById(link.hash.slice(1)))) return false;
  if (address === null || /^(#(?![/!])|javascript:|$)/.test(address) || link.matches(ACTING_LINKS)) return true;
  const { x, y, w, h } = boxOf(link.getClientRects()[0] ?? link.getBoundingClientRect());
  const top = link.getRootNode().elementFromPoint(x + w / 2, y + h / 2);
  return link.origin === location.origin && Boolean(top) && !link.contains(top);
}

// How the element is used: "click", "submit", "type", "select", "link", or null if it is no control.
function wayToUse(element) {
  const tag = element.localName;
  if (isSubmit(element)) return "submit";
  if (tag === "select" || isTyped(element)) {
    // It is filled in when its form is sent.
    if (element.readOnly || (element.form && [...element.form.elements].some(isSubmit))) return null;
    return tag === "select" ? "select" : "type";
  }
  if (tag === "input") return /^(checkbox|radio|button|submit|reset)$/.test(element.type) ? "click" : null;
  if (tag === "label")
    return /checkbox|radio/.test(element.control?.type) && !isUsable(element.control) ? "click" : null;
  if (/^(button|summary)$/.test(tag) || ROLES.test(element.getAttribute("role"))) return "click";
  if (tag === "a") return isTriedLink(element) ? "click" : "link";
  const isPointer = (each) => each && styleOf(each).cursor === "pointer";
  return element.hasAttribute("onclick") || (isPointer(element) && !isPointer(parentOf(element))) ? "click" : null;
}

function isUsable(element, known = new Map()) {
  const box = boxOf(element.getBoundingClientRect());
  const part = box.w > 3 && box.h > 3 && isShown(element) && approach(box, framesAround(element, known), 0.5)?.box;
  return Boolean(part) && part.w > 3 && part.h > 3;
}

function controlsIn(nodes) {
  const known = new Map();
  const found = [];
  for (const { element, key, id } of nodes) {
    const use = wayToUse(element);
    if (!use || !isUsable(element, known)) continue;
    const input = element.control ?? element;
    const states = ["selected", "pressed", "current", "checked", "expanded"].map((name) =>
      element.getAttribute(`aria-${name}`),
    );
    const isChosen =
      states.slice(0, 3).some((state) => state && state !== "false") ||
      (input.type === "radio" && input.checked) ||
      /\b(active|selected|current)\b/.test(element.getAttribute("class"));
    found.push({
      key,
      id,
      use,
      name: nameOf(element),
      shape: shapeOf(element),
      box: onPage(boxOf(element.getBoundingClientRect())),
      route: element.origin === location.origin ? element.pathname + element.search : "",
      is_chosen: isChosen,
      is_disabled: element.matches(":disabled, [aria-disabled=true]"),
      state: digest([...states, input.checked, shownText(element)].join()),
    });
    if (found.length >= MOST_CONTROLS) break;
  }
  return found;
}

// Links in closed menus count too, since a reader can open those.
function links() {
  return collect()
    .roots.flatMap((root) => [...root.querySelectorAll("a[href]")])
    .filter((/** @type {HTMLAnchorElement} */ link) => link.origin === location.origin)
    .filter((link) => !link.matches(`[download], ${ACTING_LINKS}`))
    .slice(0, MOST_LINKS)
    .map((/** @type {HTMLAnchorElement} */ link) => ({
      route: link.pathname + link.search + (/^#!?\//.test(link.hash) ? link.hash : ""),
      name: nameOf(link) || brief(link.textContent, 60),
      shape: shapeOf(link),
      box: onPage(boxOf(link.getBoundingClientRect())),
      ...anchorOf(link),
    }));
}

/** @param {HTMLAnchorElement} link */
function anchorOf(link) {
  if (link.pathname !== location.pathname || !/^#[\w-]+$/.test(link.hash) || link.hash === "#top") return {};
  const name = link.hash.slice(1);
  const isThere = document.getElementById(name) || document.getElementsByName(name).length;
  return isThere ? { has_anchor: true } : { missing_anchor: name };
}

/**
 * The status that the app answers with, or 0 if it redirects or does not answer.
 * @param {string} route
 */
async function statusOf(route) {
  try {
    const options = { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(20000) };
    const answer = await fetch(location.origin + route, { ...options, redirect: "manual" });
    await answer.body?.cancel();
    return answer.status;
  } catch {
    return 0;
  }
}

// The fields of a form, or else those that stand beside a lone button.
function fieldsOf(element, use) {
  if (use === "submit") return [...element.form.elements];
  if (use === "type") return [element];
  if (element.localName !== "button" || element.form) return [];
  for (let at = parentOf(element), level = 0; at && level < 2; at = parentOf(at), level++) {
    const fields = [...at.querySelectorAll("input, textarea")].filter((field) => isTyped(field) && !field.form);
    if (fields.length) return at.querySelectorAll("button").length <= 2 ? fields : [];
  }
  return [];
}

// A word that the page has at most twice, so that a search for it keeps that entry and drops others.
// Entries usually follow their search field, and a menu usually comes before it.
function searchWord(field) {
  const texts = collect().marks.filter((mark) => mark.kind === "text" && isShown(mark.element));
  const all = texts.map((mark) => mark.text.toLowerCase()).join(" ");
  const content = texts.filter((mark) => !mark.element.closest("nav, header, footer, aside, button, label, th, h1"));
  const listed = content.filter((mark) => mark.element.closest("td, li, article"));
  const follows = (mark) => field.compareDocumentPosition(mark.node) & Node.DOCUMENT_POSITION_FOLLOWING;
  const titles = listed.filter((mark) => follows(mark) && mark.element.closest("h2, h3, h4, h5, strong, b"));
  const words = [...titles, ...listed.filter(follows), ...content.filter(follows), ...listed, ...content]
    .slice(0, 200)
    .flatMap((mark) => mark.text.match(/^\s*\p{L}{4,}/u) ?? []);
  return (words.find((word) => all.split(word.trim().toLowerCase()).length <= 3) ?? words[0] ?? "the").trim();
}

function setField(field, value) {
  field.value = value;
  for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true }));
}

function sampleFor(field, word) {
  if (isSearch(field)) return searchWord(field);
  if (field.type === "number" && field.min) return field.min;
  const hint = hintOf(field);
  if (field.type === "text" && /e-?mail/i.test(hint)) return SAMPLES.email;
  if (field.type === "text" && /date/i.test(hint)) return SAMPLES.date;
  return SAMPLES[field.type] ?? word;
}

let chosen;
let wasRefused = false;

/**
 * Scrolls the control into view, and gives the point at which to click it.
 * @param {string} [key] With none, the control that was last aimed at.
 */
function aim(key) {
  if (key) chosen = collect().nodes.find((node) => node.key === key)?.element;
  if (!chosen?.isConnected) return null;
  if (key) chosen.focus({ preventScroll: true });
  const centre = () => {
    const { x, y, w, h } = boxOf(chosen.getClientRects()[0] ?? chosen.getBoundingClientRect());
    return [x + w / 2, y + h / 2];
  };
  const isFree = () => chosen.contains(chosen.getRootNode().elementFromPoint(...centre()));
  for (const block of ["center", "start", "end"])
    if (!isFree()) chosen.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
  return centre();
}

/**
 * Fills in what the control needs. One field is left in focus, with the text to type into it, as scripts may want keys.
 * @param {string} use
 * @param {string} word
 */
function fill(use, word) {
  wasRefused = false;
  addEventListener("invalid", () => (wasRefused = true), true);
  const otherOption = (select) => [...select.options].find((each) => each.value && !each.selected && !each.disabled);
  if (use === "select" && otherOption(chosen)) setField(chosen, otherOption(chosen).value);
  const fields = fieldsOf(chosen, use).filter((field) => !field.disabled && !field.readOnly && isUsable(field));
  const typed = fields.find((field) => isTyped(field) && sampleFor(field, word) === word) ?? fields.find(isTyped);
  for (const field of fields.filter((each) => each !== typed)) {
    if (field.localName === "select" && !field.value && otherOption(field)) setField(field, otherOption(field).value);
    else if (/checkbox|radio/.test(field.type) && field.validity.valueMissing) field.click();
    else if ((isTyped(field) || field.type in SAMPLES) && !field.value) setField(field, sampleFor(field, word));
  }
  if (!typed) return null;
  typed.focus();
  typed.select();
  return { text: sampleFor(typed, word), is_search: isSearch(typed) };
}

const controls = () => controlsIn(collect().nodes);
const refused = () => wasRefused;
// A digest of what the page shows and stores.
const state = () =>
  digest(JSON.stringify([pulse().exact, paint(), location.href, { ...localStorage }, document.cookie]));

Object.assign(globalThis.nightdesk, { controls, links, statusOf, aim, fill, refused, state });
