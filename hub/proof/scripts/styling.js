// Says which kinds of style each element has, and which of its classes no style sheet knows.

const MOST_STYLED = 1500;

function styledClasses(roots) {
  const names = new Set();
  function read(holder) {
    if (holder.disabled || (holder instanceof CSSStyleSheet && !matchMedia(holder.media.mediaText).matches)) return;
    try {
      for (const rule of holder.cssRules ?? []) {
        for (const match of rule.selectorText?.matchAll(/\.((?:\\.|[\w-])+)/g) ?? []) names.add(match[1]);
        read(rule.styleSheet ?? rule);
      }
    } catch {
      // A sheet from another origin cannot be read.
    }
  }
  for (const root of roots) for (const sheet of [...root.styleSheets, ...root.adoptedStyleSheets]) read(sheet);
  return names;
}

/**
 * The kinds of style that the element has, and that a browser would not give it.
 * @param {Element} element
 */
function traitsOf(element) {
  const style = styleOf(element);
  const outer = styleOf(parentOf(element) ?? element);
  if (/^(outset|inset)$/.test(style.borderTopStyle)) return [];
  const isSet = (value) => /[1-9]/.test(value);
  const traits = {
    fill: !isClear(style.backgroundColor) || style.backgroundImage !== "none",
    layout: /flex|grid/.test(style.display) && element.childElementCount > 1,
    position: /absolute|fixed/.test(style.position),
    border: isSet(style.borderWidth),
    shadow: style.boxShadow !== "none",
    corners: isSet(style.borderRadius),
    padding: isSet(style.padding) && !/^(1px|0px 0px 0px 40px)$/.test(style.padding),
    colour: style.color !== outer.color && style.color !== "rgb(0, 0, 238)",
    font: style.fontFamily !== outer.fontFamily && style.fontFamily !== "monospace",
    width: style.maxWidth !== "none",
  };
  return Object.keys(traits).filter((name) => traits[name]);
}

function styling() {
  const { nodes, roots } = collect();
  const known = styledClasses(roots);
  return nodes
    .filter(({ element }) => element instanceof HTMLElement && isShown(element))
    .slice(0, MOST_STYLED)
    .map(({ element, tag }) => ({
      tag,
      text: brief(cut(element.textContent, 400), 40),
      box: onPage(boxOf(element.getBoundingClientRect())),
      traits: traitsOf(element),
      has_class: element.classList.length > 0,
      unknown_classes: [...element.classList].filter((name) => !known.has(CSS.escape(name))),
    }));
}

// Whether a style sheet asks for the colour scheme, or is from another origin and so cannot be read.
function mayHaveDarkStyles() {
  const mentionsScheme = (text) => /color-scheme|light-dark/.test(text ?? "");
  function asks(sheet) {
    try {
      const rules = [...sheet.cssRules];
      return (
        mentionsScheme(sheet.media.mediaText) ||
        rules.some((rule) => mentionsScheme(rule.cssText) || (rule.styleSheet && asks(rule.styleSheet)))
      );
    } catch {
      return true;
    }
  }
  const sheets = collect().roots.flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets]);
  return Boolean(document.querySelector("meta[name=color-scheme], [style*=color-scheme]")) || sheets.some(asks);
}

Object.assign(globalThis.nightdesk, { styling, mayHaveDarkStyles });
