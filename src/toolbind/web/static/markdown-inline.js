// Markdown inside a line, as DOM nodes. HTML stays text, and an image becomes a link, so nothing is ever loaded.
import { h } from "./dom.js";
import { formula } from "./formula.js";

const MAX_DEPTH = 4;
// Every repeat is bounded, so that a line full of unclosed marks costs linear time.
const TOKEN = new RegExp(
  [
    // Brackets and single dollars count only around something that is plainly a formula: not `\[1\]`, not two prices.
    /\\\((?<math>.{1,500}?)\\\)/,
    /(?:\\\[(?=[^\]]{0,200}(?:[=^]|\\[a-z]))|\$\$)(?<display>[^]{1,1000}?)(?:\\\]|\$\$)/,
    /\$(?=[^$\n]{0,200}(?:[=^]|\\[a-z]))(?<dollars>[^\s$][^$\n]{0,300}(?<!\s))\$(?!\d)/,
    /\\(?<escaped>[!-\/:-@\[-`{-~])/,
    /(?<!`)(?<ticks>`{1,3})(?<code>[^`].{0,2000}?)(?<!`)\k<ticks>(?!`)/,
    /!?\[(?<title>[^\[\]\n]{0,500})\]\(<?(?<target>(?:[^\s()<>]|\([^\s()]{0,200}\)){1,2000})>?(?: "[^"\n]{0,200}")?\)/,
    /(?<url>https?:\/\/(?:[\w\-.~:\/?#@!$&+,;=%]|\([\w\-.%]{0,200}\)){1,2000}(?<![.,;:!?]))/,
    /\*\*\*(?<both>[^\s*].{0,1000}?)\*\*\*/,
    // Looser than CommonMark, which leaves `**注意：**正文` unformatted, and `2**3` alone.
    /(?<![\w)])\*\*(?<strong>[^\s*].{0,1000}?)(?<!\s)\*\*(?!\*)/,
    /(?<![\w)*])\*(?<em>[^\s*][^*\n]{0,1000}?)(?<!\s)\*(?![\w*])/,
    /(?<![\p{L}\p{N}_])_(?<underscored>[^\s_][^_\n]{0,1000}?)_(?![\p{L}\p{N}_])/u,
    /~~(?<del>[^\s~][^~\n]{0,1000}?)~~/,
    /(?<newline>\n|<br ?\/?>)/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gu",
);

export function inline(source, depth = 0) {
  if (depth > MAX_DEPTH) return [source];
  const nodes = [];
  let position = 0;
  for (const match of source.matchAll(TOKEN)) {
    nodes.push(
      source.slice(position, match.index),
      node(match, (inner) => inline(inner, depth + 1)),
    );
    position = match.index + match[0].length;
  }
  return [...nodes, source.slice(position)];
}

function node(match, nested) {
  const { escaped, code, title, target, url, both, strong, em, underscored, del } = match.groups;
  const { math, display, dollars } = match.groups;
  if (display) return h("span.formula", null, formula(display));
  if (math || dollars) return formula(math ?? dollars);
  if (escaped) return escaped;
  if (code) return h("code", null, code);
  if (target) return /^(https?:\/\/|mailto:)/i.test(target) ? link(target, nested(title || target)) : match[0];
  if (url) return link(url, url);
  if (both) return h("strong", null, h("em", null, nested(both)));
  if (strong) return h("strong", null, nested(strong));
  if (em || underscored) return h("em", null, nested(em ?? underscored));
  return del ? h("del", null, nested(del)) : h("br");
}

function link(href, content) {
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, content);
}
