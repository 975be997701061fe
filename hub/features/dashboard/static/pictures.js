// Stored files: pictures as captioned thumbnails that open large, and anything else as a download.

import { fileUrl } from "./api.js";
import { h } from "./dom.js";
import { capital } from "./format.js";
import { button, openDialog } from "./widgets.js";

const PICTURE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const urls = new Map();

async function image(picture) {
  if (!urls.has(picture.blob)) urls.set(picture.blob, await fileUrl(picture, picture.media_type ?? "image/png"));
  return h("img", { src: urls.get(picture.blob), alt: picture.alt });
}

const fill = (node, picture) =>
  image(picture).then((shown) => node.replaceChildren(shown), () => node.replaceChildren("No longer stored"));

const nearby = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) fill(target, target.picture);
      if (isIntersecting || !target.isConnected) nearby.unobserve(target);
    }
  },
  { rootMargin: "1200px" },
);

/** Frees the pictures of a page that was left. */
export function forgetPictures() {
  nearby.disconnect();
  for (const url of urls.values()) URL.revokeObjectURL(url);
  urls.clear();
}

function openLarge(group, first) {
  const frame = h(".frame", { tabindex: 0, role: "group", "aria-label": "Picture" });
  const choices = group.map((picture) => h("button", { onclick: () => show(picture) }, picture.label));
  function show(picture) {
    choices.forEach((choice, index) => choice.setAttribute("aria-pressed", group[index] === picture));
    fill(frame, picture);
  }
  const close = h("button.primary", { autofocus: true, onclick: () => dialog.close() }, "Close");
  const bar = h(".actions", h("h2.grows", first.place), group.length > 1 && choices, close);
  const dialog = openDialog("dialog.large", first.place, bar, frame);
  dialog.onclick = (event) => event.target === dialog && dialog.close();
  show(first);
}

function figure(picture, group) {
  const about = { key: picture.blob, "data-fills-itself": true, "aria-label": `Enlarge ${picture.alt}` };
  const thumb = h("button.thumb", { ...about, onclick: () => openLarge(group, picture) });
  nearby.observe(Object.assign(thumb, { picture }));
  return h("figure", thumb, h("figcaption", picture.label && [h("strong", picture.label), " "], picture.place));
}

/** The pictures of one page belong together: before, after and their difference. Faults come first. */
function grouped(pictures) {
  const described = pictures.map(({ file, role, caption, route, ...rest }) => {
    const place = (caption || route).replace(/, (before|after|difference)$/, "").replace(/^\/(?= |$)/, "Home page");
    const label = role === "page" ? "" : capital(role);
    return { ...rest, blob: file, role, place, label, alt: [place, label].filter(Boolean).join(", ") };
  });
  const groups = [];
  for (const picture of described) {
    if (["after", "difference"].includes(picture.role) && groups.length) groups.at(-1).push(picture);
    else groups.push([picture]);
  }
  return groups.sort((one, other) => other[0].faulty - one[0].faulty);
}

/** With `most`, only that many pages, and their differences only once they are opened. */
export function gallery(pictures, most) {
  const shown = (group) => group.filter(({ role }) => !most || role !== "difference");
  const strip = (group) => h(".strip", shown(group).map((picture) => figure(picture, group)));
  return pictures.length > 0 && h(".gallery", grouped(pictures).slice(0, most).map(strip));
}

export function download(file, label = `Download ${file.name}`) {
  return button(label, async () => {
    const href = await fileUrl(file);
    h("a", { href, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

export function attachments(files) {
  const isPicture = (file) => PICTURE_TYPES.includes(file.media_type);
  const pictures = files.filter(isPicture).map((file) => ({ ...file, place: file.name, alt: file.name }));
  return [
    pictures.length > 0 && h(".gallery", pictures.map((picture) => h(".strip", figure(picture, [picture])))),
    files.filter((file) => !isPicture(file)).map((file) => h("p", download(file))),
  ];
}
