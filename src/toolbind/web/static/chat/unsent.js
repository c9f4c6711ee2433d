// What a person has written and the server has not stored: drafts, and messages that could not be sent.

export class Unsent {
  #prefix;
  #tooLarge = new Map();

  constructor({ name, user }) {
    this.#prefix = `toolbind.${JSON.stringify([name, user])}.`;
  }

  /** A new conversation's draft has the thread "". */
  draft(thread) {
    return this.#read(`draft.${thread}`) ?? { text: "", images: [] };
  }

  keepDraft(thread, draft) {
    this.#write(`draft.${thread}`, draft.text || draft.images.length ? draft : null);
  }

  /** Oldest first. Each has a key of its own, so that two tabs do not overwrite each other's. */
  messages(thread = null) {
    const start = `${this.#prefix}message.`;
    const keys = new Set([...Object.keys(localStorage), ...this.#tooLarge.keys()]);
    return [...keys]
      .filter((key) => key.startsWith(start))
      .map((key) => this.#read(key.slice(this.#prefix.length)))
      .filter((message) => message && (thread === null || message.thread === thread))
      .sort((first, second) => first.written - second.written);
  }

  add(message) {
    this.#write(`message.${message.id}`, message);
  }

  remove(message) {
    this.#write(`message.${message.id}`, null);
  }

  forget(thread) {
    this.#write(`draft.${thread}`, null);
    for (const message of this.messages(thread)) this.remove(message);
  }

  #read(name) {
    return this.#tooLarge.get(this.#prefix + name) ?? JSON.parse(localStorage.getItem(this.#prefix + name));
  }

  #write(name, value) {
    const key = this.#prefix + name;
    this.#tooLarge.delete(key);
    if (value === null) return localStorage.removeItem(key);
    try {
      localStorage.setItem(key, JSON.stringify(value));
    } catch {
      // Images can outgrow the browser's storage. They then last until a reload, and the text lasts longer.
      this.#tooLarge.set(key, value);
      if (value.images.length) localStorage.setItem(key, JSON.stringify({ ...value, images: [] }));
    }
  }
}

export function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
