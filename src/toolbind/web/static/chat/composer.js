// The box in which a question is typed, with its attached images.
import { fill, h, icon, isPlainEnter } from "../common/dom.js";
import { problem } from "../common/failures.js";
import { hint, label, t } from "../common/i18n.js";
import { IMAGE_TYPES } from "../common/media.js";
import { once } from "../common/presses.js";

const MAX_IMAGE_CHARACTERS = 9_400_000; // 7 MB in base64, which leaves room in the server's 10 MB.

/** A draft is `{text, images}`, and an image is `{mime_type, filename, base64}`. */
export function composer({ onSend, onStop, onEdit }) {
  let images = [];
  let isBusy = false;
  const input = h("textarea", {
    ...hint("chat.placeholder"),
    rows: 1,
    enterkeyhint: "send",
    oninput: edited,
    onkeydown,
  });
  const picker = h("input", { type: "file", hidden: true, multiple: true, accept: IMAGE_TYPES.join() });
  const attach = h("button.icon-button", { ...label("chat.attach"), onclick: () => picker.click() }, icon("image"));
  // Stop has a place of its own, which Send never had.
  const stop = h(
    "button.round.stop.decisive",
    { hidden: true, ...label("chat.stop"), onclick: once(onStop) },
    icon("stop"),
  );
  const send = h("button.round.send.decisive", { ...label("chat.send"), onclick: once(submit) }, icon("send"));
  const attached = h("div.attached");
  const complaint = h("div.complaint");
  const row = h("div.composer-row", null, attach, input, stop, send, picker);
  const element = h(
    "div.composer",
    { onpaste, ondrop, ondragover: (event) => event.preventDefault() },
    complaint,
    attached,
    row,
  );
  picker.addEventListener("change", () => addImages([...picker.files]).finally(() => (picker.value = "")));

  const isEmpty = () => !input.value.trim() && !images.length;

  function draw() {
    input.style.height = "auto";
    if (input.scrollHeight) input.style.height = `${input.scrollHeight}px`;
    send.disabled = isBusy || isEmpty();
  }

  function edited() {
    draw();
    onEdit({ text: input.value, images });
  }

  function setImages(chosen) {
    images = chosen;
    fill(complaint);
    fill(attached, images.map(thumbnail));
  }

  function thumbnail(image) {
    const onclick = () => {
      setImages(images.filter((other) => other !== image));
      edited();
      input.focus();
    };
    const remove = h("button.icon-button", { ...label("chat.detach"), onclick }, icon("cross"));
    const alt = image.filename || t("media.image");
    return h("div.thumbnail", null, h("img", { src: dataUrl(image), alt }), remove);
  }

  async function addImages(files) {
    if (files.some((file) => !IMAGE_TYPES.includes(file.type))) return fill(complaint, problem({ code: "bad_image" }));
    const size = files.reduce((sum, file) => sum + (file.size * 4) / 3, 0);
    if (images.reduce((sum, image) => sum + image.base64.length, size) > MAX_IMAGE_CHARACTERS) {
      return fill(complaint, problem({ code: "request_too_large" }));
    }
    const added = await Promise.all(files.map(readImage));
    setImages([...images, ...added]);
    edited();
  }

  function onpaste(event) {
    const { files, types } = event.clipboardData;
    if (files.length && !types.includes("text/plain")) addImages([...files]); // Copied cells come with their picture.
  }

  function ondrop(event) {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    addImages([...event.dataTransfer.files]);
  }

  function onkeydown(event) {
    if (!isPlainEnter(event)) return;
    event.preventDefault();
    submit();
  }

  function submit() {
    if (isBusy || isEmpty()) return;
    const message = { text: input.value.trim(), images };
    show({ text: "", images: [] });
    edited();
    onSend(message);
    focus();
  }

  function show(draft) {
    input.value = draft.text;
    setImages(draft.images);
    draw();
  }

  // On a phone, focus would raise the keyboard over the conversation.
  const focus = () => matchMedia("(pointer: fine)").matches && input.focus();

  return {
    element,
    focus,
    show,
    /** Put a message back, before whatever has been typed since. */
    restore(message) {
      show({ text: [message.text, input.value].filter(Boolean).join("\n"), images: [...message.images, ...images] });
      edited();
      input.focus();
    },
    setState({ busy, canStop }) {
      if (!canStop && document.activeElement === stop) focus();
      isBusy = busy;
      stop.hidden = !canStop;
      send.disabled = isBusy || isEmpty();
    },
  };
}

export function dataUrl({ mime_type, base64 }) {
  return `data:${mime_type};base64,${base64}`;
}

function readImage(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ mime_type: file.type, filename: file.name, base64: reader.result.split(",")[1] });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
