// A form made from a tool's JSON Schema. The server validates; this only turns fields into arguments.
//
// Beside each field a menu says how it is sent: as one of its types, as null, or not at all. Nothing is guessed
// from the text, so "5", 5, "" and null can each be sent.
import { fill, h } from "../common/dom.js";
import { Failure } from "../common/failures.js";
import { t, text } from "../common/i18n.js";
import { entriesOf, isObject, jsonText, objectOf, parseJson } from "../common/json.js";

const OMITTED = { name: "", isFixed: true };
const EXAMPLES = { array: "[…]", object: "{…}" };

/** Returns the form's fields, and a `read` that gives the arguments or throws a `Failure`. */
export function schemaForm(root) {
  const { properties = {}, required = [] } = root;
  const fields = entriesOf(properties).map(([name, schema]) => field(name, schema, required.includes(name), root));
  return {
    element: fields.length ? fields.map((each) => each.element) : text("tools.noParameters", "p.muted"),
    read: () => objectOf(fields.flatMap((each) => each.entries())),
  };
}

/** The kinds of value that a schema allows: `{name, type, choices}`. */
function kindsOf(schema, root, depth = 0) {
  if (!isObject(schema) || depth > 8) return kindsOf({}, root);
  const inner = (other) => kindsOf(other, root, depth + 1);
  if (schema.$ref) return inner(root.$defs?.[schema.$ref.split("/").pop()]);
  if (schema.anyOf ?? schema.oneOf) return (schema.anyOf ?? schema.oneOf).flatMap(inner);
  const choices = "const" in schema ? [schema.const] : schema.enum;
  if (choices) return [{ name: "enum", choices }];
  return [schema.type ?? ["string", "JSON"]].flat().map((type) => {
    if (type === "null") return { name: type, isFixed: true };
    if (type === "boolean") return { name: type, choices: [true, false] };
    return { name: type === "array" && typeof schema.items?.type === "string" ? `${schema.items.type}[]` : type, type };
  });
}

function field(name, schema, isRequired, root) {
  const kinds = kindsOf(schema, root);
  const modes = isRequired ? kinds : [OMITTED, ...kinds];
  const usual = kinds.find((kind) => !kind.isFixed) ?? kinds[0];
  const options = modes.map((kind) => (kind === OMITTED ? text("tools.omit", "option") : h("option", null, kind.name)));
  const menu = h("select.mode", { "aria-label": `${name}: ${t("tools.sendAs")}`, onchange: onChoose }, options);
  const slot = h("div", { oninput: onType });
  const mode = () => modes[menu.selectedIndex];
  let isChosen = false;
  let input;

  function drawInput(kind) {
    const typed = input?.matches("select") ? "" : (input?.value ?? "");
    input = control(name, kind, schema.default);
    if (!kind.choices) input.value = typed;
    fill(slot, input);
  }

  function onChoose() {
    isChosen = !mode().isFixed;
    if (mode().isFixed) input.value = "";
    drawInput(mode().isFixed ? usual : mode());
  }

  function onType() {
    if (!isChosen) menu.selectedIndex = input.value ? modes.indexOf(usual) : 0;
  }

  function entries() {
    const kind = mode();
    if (kind.name === "null") return [[name, null]];
    if (kind.type === "string") return [[name, input.value]];
    if (kind === OMITTED || !input.value.trim()) return [];
    try {
      return [[name, parseJson(input.value, { exact: true })]];
    } catch {
      input.focus();
      throw new Failure("not_json", `${name}: ${input.value}`);
    }
  }

  drawInput(usual);
  const head = [
    h("code", null, name),
    h("span.type", null, kinds.map((kind) => kind.name).join(" | ")),
    isRequired && text("tools.required", "span.required"),
    modes.length > 1 && menu,
  ];
  const description = schema.description && h("span.muted", null, schema.description);
  return { element: h("div.parameter", null, h("span.parameter-head", null, head), description, slot), entries };
}

function control(name, { type, choices }, fallback) {
  const shown = (value) => (typeof value === "string" && value ? value : jsonText(value));
  const attributes = { name, "aria-label": name };
  const placeholder = fallback == null ? EXAMPLES[type] : shown(fallback);
  if (choices) {
    const options = choices.map((choice) => h("option", { value: jsonText(choice) }, shown(choice)));
    return h("select.field", attributes, h("option", { value: "" }, placeholder && `(${placeholder})`), options);
  }
  if (type === "integer" || type === "number") return h("input.field.mono", { ...attributes, placeholder });
  return h(`textarea.field${type === "string" ? "" : ".mono"}`, {
    ...attributes,
    placeholder,
    rows: 1,
    spellcheck: "false",
  });
}
