// Images and files in a message. Only bytes from the server are shown: an address elsewhere stays a link.
import { problem } from "./failures.js";
import { fill, h, icon } from "./dom.js";
import { count } from "./format.js";
import { label, t } from "./i18n.js";
import { outsideLink } from "./markdown.js";

// Not SVG, which can hold scripts.
export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** `bytesOf` fetches a file that does not come with its `base64`. */
export function mediaList(files, bytesOf) {
  if (!files?.length) return null;
  const read = async (file) =>
    file.base64 ? Uint8Array.from(atob(file.base64), (c) => c.charCodeAt(0)) : bytesOf(file);
  return h(
    "div.media",
    null,
    files.map((file) => mediaItem(file, read)),
  );
}

function mediaItem(file, read) {
  if (file.url) return outsideLink(file.url, file.filename || file.url);
  const slot = h("div");
  const fail = (error) => fill(slot, problem(error));
  const address = async (type) => URL.createObjectURL(new Blob([await read(file)], { type }));
  if (IMAGE_TYPES.includes(file.mime_type)) {
    address(file.mime_type).then((src) => fill(slot, picture(src, file.filename)), fail);
    return slot;
  }
  const name = file.filename || `file.${file.mime_type.split(/[/+]/)[1] ?? "bin"}`;
  const onclick = () =>
    address("application/octet-stream").then((href) => h("a", { href, download: name }).click(), fail);
  const size = `${count(Math.ceil(file.bytes / 1000))} kB`;
  return fill(slot, h("button.button", { type: "button", onclick }, icon("save"), name, h("span.muted", null, size)));
}

function picture(src, name) {
  return h(
    "a",
    { href: src, target: "_blank", ...label("media.open") },
    h("img", { src, alt: name || t("media.image") }),
  );
}
