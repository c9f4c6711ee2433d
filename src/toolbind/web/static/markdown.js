// Markdown blocks as DOM nodes. Half-written text is normal input, since it is drawn while it streams.
import { h } from "./dom.js";
import { inline } from "./markdown-inline.js";
import { codeBlock } from "./widgets.js";

const MAX_DEPTH = 10;
const MAX_COLUMNS = 100;
const FENCE = /^( *)(`{3,}|~{3,})[^`]{0,200}$/;
const HEADING = /^ {0,3}(#{1,6}) +(.*)/;
const RULE = /^ {0,3}([-*_])(?: *\1){2,200} *$/;
const QUOTE = /^ {0,3}> ?/;
const ITEM = /^( *)([-*+]|\d{1,9}[.)]) +/;
const DIVIDER_CELL = /^:?-+:?$/;

/** Shows growing text, and rebuilds only the blocks that changed, so that a selection above them survives. */
export class MarkdownView {
  element = h("div.markdown");
  #drawn = [];

  show(source) {
    const blocks = parse(source.replaceAll("\r\n", "\n").split("\n"), 0);
    let kept = 0;
    while (kept < blocks.length && blocks[kept].source === this.#drawn[kept]) kept++;
    while (this.element.childElementCount > kept) this.element.lastChild.remove();
    for (const block of blocks.slice(kept)) this.element.append(block.build());
    this.#drawn = blocks.map((block) => block.source);
  }
}

function parse(lines, depth) {
  const blocks = [];
  for (let start = 0; start < lines.length;) {
    if (!lines[start].trim()) {
      start++;
      continue;
    }
    const [end, build] = ((depth < MAX_DEPTH && readerFor(lines, start)) || paragraph)(lines, start, depth);
    blocks.push({ source: lines.slice(start, end).join("\n"), build });
    start = end;
  }
  return blocks;
}

/** A reader returns the index after its block and a function that builds the block. */
function readerFor(lines, index) {
  const line = lines[index];
  if (FENCE.test(line)) return fence;
  if (HEADING.test(line)) return heading;
  if (RULE.test(line)) return (_, start) => [start + 1, () => h("hr")];
  if (QUOTE.test(line)) return quote;
  if (ITEM.test(line)) return list;
  const next = lines[index + 1] ?? "";
  return line.includes("|") && next.includes("|") && cells(next).every((cell) => DIVIDER_CELL.test(cell))
    ? table
    : null;
}

function until(lines, start, ends) {
  let index = start;
  while (index < lines.length && !ends(lines[index], index)) index++;
  return index;
}

function nested(lines, depth) {
  return parse(lines, depth + 1).map((block) => block.build());
}

function indentOf(line) {
  return line.length - line.trimStart().length;
}

function dedent(line, width) {
  return line.slice(Math.min(width, indentOf(line)));
}

function paragraph(lines, start) {
  const end = until(lines, start + 1, (line, index) => !line.trim() || readerFor(lines, index));
  return [end, () => h("p", null, inline(lines.slice(start, end).join("\n").trim()))];
}

function heading(lines, start) {
  const [, marks, title] = lines[start].match(HEADING);
  return [start + 1, () => h(`h${Math.min(marks.length + 1, 6)}`, null, inline(title))];
}

function fence(lines, start) {
  const [, indent, marks] = lines[start].match(FENCE);
  const end = until(lines, start + 1, (line) => line.trim().startsWith(marks) && /^[`~]+$/.test(line.trim()));
  const code = lines.slice(start + 1, end).map((line) => dedent(line, indent.length));
  return [end + 1, () => codeBlock(code.join("\n"))];
}

function quote(lines, start, depth) {
  const end = until(lines, start, (line) => !QUOTE.test(line));
  const inner = lines.slice(start, end).map((line) => line.replace(QUOTE, ""));
  return [end, () => h("blockquote", null, nested(inner, depth))];
}

function list(lines, start, depth) {
  const [, { length: indent }, marker] = lines[start].match(ITEM);
  const numbered = /\d/.test(marker);
  const isInside = (line) => !line.trim() || line.startsWith("\t") || indentOf(line) > indent + 1;
  const items = [];
  let end = start;
  for (let item; (item = lines[end]?.match(ITEM)) && /\d/.test(item[2]) === numbered;) {
    const [first, width] = [end, item[0].length];
    end = until(lines, first + 1, (line) => !isInside(line));
    const head = lines[first]
      .slice(width)
      .replace(/^\[ \] /, "☐ ")
      .replace(/^\[x\] /i, "☑ ");
    items.push([head, ...lines.slice(first + 1, end).map((line) => dedent(line, width))]);
  }
  const rows = () => items.map((item) => h("li", null, nested(item, depth)));
  return [end, () => (numbered ? h("ol", { start: parseInt(marker, 10) }, rows()) : h("ul", null, rows()))];
}

function cells(line) {
  const inner = line.trim().replace(/^\||(?<!\\)\|$/g, "");
  return inner.split(/(?<!\\)\|/, MAX_COLUMNS).map((cell) => cell.trim().replaceAll("\\|", "|"));
}

function table(lines, start) {
  const end = until(lines, start + 2, (line) => !line.includes("|"));
  const align = cells(lines[start + 1]).map((cell) =>
    cell.endsWith(":") ? (cell[0] === ":" ? ".center" : ".end") : "",
  );
  const row = (tag, line) =>
    h(
      "tr",
      null,
      cells(line).map((cell, column) => h(tag + (align[column] ?? ""), null, inline(cell))),
    );
  const head = () => h("thead", null, row("th", lines[start]));
  const body = () =>
    h(
      "tbody",
      null,
      lines.slice(start + 2, end).map((line) => row("td", line)),
    );
  return [end, () => h("div.table", { tabindex: 0 }, h("table", null, head(), body()))];
}
