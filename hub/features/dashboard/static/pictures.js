// Stored files: pictures as captioned thumbnails that open large, and anything else as a download.

import { fileUrl } from "./api.js";
import { Button } from "./button.js";
import { openDialog } from "./dialogs.js";
import { capitalize } from "./format.js";
import { h, useLayoutEffect, useRef, useState } from "./preact.js";

/** @import { Screenshot, StoredFile } from "./types.js" */

/**
 * A picture's `name` says what it shows, and its `label` which version that is, such as "Before".
 * @typedef {StoredFile & { label?: string, role?: string, faulty?: boolean }} Picture
 */

const PICTURE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const LOAD_WITHIN = "1200px";

/** @type {Map<string | undefined, string>} */
const urlsByBlob = new Map();

/** Frees the pictures of a page that was left. */
export function forgetPictures() {
  for (const url of urlsByBlob.values()) URL.revokeObjectURL(url);
  urlsByBlob.clear();
}

/** @param {Picture} picture */
async function pictureUrl(picture) {
  const url = urlsByBlob.get(picture.blob) ?? (await fileUrl(picture, picture.media_type ?? "image/png"));
  urlsByBlob.set(picture.blob, url);
  return url;
}

/** @param {Picture} picture */
const altText = ({ name, label }) => [name, label].filter(Boolean).join(", ");

/**
 * The picture is fetched by script, as an `img` cannot send the key that the API asks for.
 * @param {{ picture: Picture }} props
 */
function StoredImage({ picture }) {
  const [url, setUrl] = useState("");
  const [isMissing, setIsMissing] = useState(false);
  useLayoutEffect(() => {
    let isWanted = true;
    pictureUrl(picture)
      .catch(() => "")
      .then((found) => {
        if (!isWanted) return;
        setUrl(found);
        setIsMissing(!found);
      });
    return () => {
      isWanted = false;
    };
  }, [picture.blob]);
  if (isMissing) return "No longer stored";
  return url ? h("img", { src: url, alt: altText(picture) }) : null;
}

/** @param {{ group: Picture[], first: Picture, close: () => void }} props */
function LargeView({ group, first, close }) {
  const [shown, setShown] = useState(first);
  const choices = group.map((picture) =>
    h("button", { "aria-pressed": picture === shown, onClick: () => setShown(picture) }, picture.label),
  );
  return [
    h(
      "div",
      { class: "actions" },
      h("h2", { class: "grows" }, first.name),
      group.length > 1 && choices,
      h("button", { class: "primary", autofocus: true, onClick: close }, "Close"),
    ),
    h(
      "div",
      { class: "frame", tabIndex: 0, role: "group", "aria-label": "Picture" },
      h(StoredImage, { picture: shown }),
    ),
  ];
}

/**
 * Its picture is fetched only once the reader has scrolled near it.
 * @param {{ picture: Picture, group: Picture[] }} props
 */
function Thumbnail({ picture, group }) {
  const button = useRef(/** @type {HTMLButtonElement | null} */ (null));
  const [isNear, setIsNear] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => {
        if (entries.some((entry) => entry.isIntersecting)) setIsNear(true);
      },
      { rootMargin: LOAD_WITHIN },
    );
    if (button.current) observer.observe(button.current);
    return () => observer.disconnect();
  }, []);

  function enlarge() {
    const dialog = openDialog(picture.name, (close) => h(LargeView, { group, first: picture, close }), "large");
    dialog.onclick = (event) => {
      if (event.target === dialog) dialog.close();
    };
  }

  return h(
    "figure",
    null,
    h(
      "button",
      { ref: button, class: "thumb", "aria-label": `Enlarge ${altText(picture)}`, onClick: enlarge },
      isNear && h(StoredImage, { picture }),
    ),
    h("figcaption", null, picture.label && [h("strong", null, picture.label), " "], picture.name),
  );
}

/**
 * The thumbnails of one group, side by side.
 * @param {{ group: Picture[], hidesDifference?: boolean }} props
 */
function Strip({ group, hidesDifference }) {
  const shown = hidesDifference ? group.filter(({ role }) => role !== "difference") : group;
  const thumbnails = shown.map((picture) => h(Thumbnail, { key: `${picture.role} ${picture.blob}`, picture, group }));
  return h("div", { class: "strip" }, thumbnails);
}

/**
 * Groups the screenshots of each page: before, after and their difference. Pages with a fault come first.
 * @param {Screenshot[]} screenshots
 */
function groupByPage(screenshots) {
  /** @type {Picture[][]} */
  const groups = [];
  for (const { file, role, caption, route, ...rest } of screenshots) {
    const name = (caption || route).replace(/, (before|after|difference)$/, "").replace(/^\/(?= |$)/, "Home page");
    const picture = { ...rest, blob: file, role, name, label: role === "page" ? "" : capitalize(role) };
    const lastGroup = groups.at(-1);
    if (lastGroup && ["after", "difference"].includes(role)) lastGroup.push(picture);
    else groups.push([picture]);
  }
  return groups.sort((one, other) => Number(other[0].faulty) - Number(one[0].faulty));
}

/**
 * With `maxPages`, it shows only that many pages, and their differences only in the large view.
 * @param {{ screenshots: Screenshot[], maxPages?: number }} props
 */
export function Gallery({ screenshots, maxPages }) {
  if (screenshots.length === 0) return null;
  const groups = groupByPage(screenshots).slice(0, maxPages);
  const strips = groups.map((group) => h(Strip, { group, hidesDifference: maxPages !== undefined }));
  return h("div", { class: "gallery" }, strips);
}

/** @param {{ file: StoredFile, label?: string }} props */
export function DownloadButton({ file, label = `Download ${file.name}` }) {
  async function download() {
    const link = document.createElement("a");
    link.href = await fileUrl(file);
    link.download = file.name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }
  return h(Button, { label, action: download });
}

/** @param {{ files: StoredFile[] }} props */
export function Attachments({ files }) {
  const pictures = files.filter((file) => PICTURE_TYPES.includes(file.media_type ?? ""));
  const others = files.filter((file) => !pictures.includes(file));
  const strips = pictures.map((picture) => h(Strip, { group: [picture] }));
  return [
    strips.length > 0 && h("div", { class: "gallery" }, strips),
    others.map((file) => h("p", null, h(DownloadButton, { file }))),
  ];
}
