// The simple LaTeX in which models write their arithmetic, as plain text. What it does not know stays as written.

const SYMBOLS = new Map(
  Object.entries({
    times: "×",
    div: "÷",
    cdot: "·",
    pm: "±",
    approx: "≈",
    neq: "≠",
    le: "≤",
    leq: "≤",
    ge: "≥",
    geq: "≥",
    pi: "π",
    circ: "°",
    infty: "∞",
    to: "→",
    quad: " ",
    left: "",
    right: "",
  }),
);
const MAX_NESTING = 5;

const grouped = (part) => (/^[\p{L}\p{N}.]+$/u.test(part.trim()) ? part.trim() : `(${part})`);

export function formula(source) {
  let text = source
    .replace(/\\([a-zA-Z]+)/g, (command, name) => SYMBOLS.get(name) ?? command)
    .replace(/\\[,;! ]/g, " ")
    .replace(/\\%/g, "%")
    .replaceAll("{,}", ",");
  for (let depth = 0; depth < MAX_NESTING; depth++) {
    text = text
      .replace(/\\(?:text|textbf|mathrm|mathbf|boxed)\{([^{}]*)\}/g, "$1")
      .replace(/\\d?frac\{([^{}]*)\}\{([^{}]*)\}/g, (all, top, bottom) => `${grouped(top)}/${grouped(bottom)}`)
      .replace(/(\\sqrt|\^|_)\{([^{}]*)\}/g, (all, mark, part) => (mark === "\\sqrt" ? "√" : mark) + grouped(part));
  }
  return text.replaceAll("^°", "°").trim();
}
