// Markdown and formulas, from the tree that the server makes of them: text, or [tag, attributes, children].
import { h } from "./dom.js";
import { codeBlock } from "./widgets.js";

const MATHML = "http://www.w3.org/1998/Math/MathML";

export class MarkdownView {
  element = h("div.markdown", { dir: "auto" });
  #drawn = [];

  /** Blocks that have not changed stay, and with them the reader's selection. */
  show(blocks) {
    const wanted = blocks.map((block) => JSON.stringify(block));
    let same = 0;
    while (same < wanted.length && wanted[same] === this.#drawn[same]) same++;
    while (this.element.childNodes.length > same) this.element.lastChild.remove();
    for (const block of blocks.slice(same)) this.element.append(build(block));
    this.#drawn = wanted;
  }
}

function build(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, children] = node;
  if (tag === "pre") return codeBlock(children[0]);
  if (tag === "math") return h(`span.formula.${attributes.display}`, null, mathElement(node));
  if (tag === "a") return outsideLink(attributes.href, children.map(build));
  const element = h(tag, attributes, children.map(build));
  return tag === "table" ? h("div.table", { tabindex: 0 }, element) : element;
}

function mathElement(node) {
  if (typeof node === "string") return node;
  const [tag, attributes, children] = node;
  const element = document.createElementNS(MATHML, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.map(mathElement));
  return element;
}

export function outsideLink(href, content) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return h("span", null, content);
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, content);
}
