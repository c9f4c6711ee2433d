// A form made from a tool's JSON Schema. The server validates; this only turns fields into arguments.
import { h } from "./dom.js";
import { t, text } from "./i18n.js";
import { isObject, parseJson } from "./json.js";

/** Returns the form's fields, and a `read` that gives the arguments or throws a message for the user. */
export function schemaForm({ properties = {}, required = [] }) {
  const fields = Object.entries(properties).map(([name, schema]) =>
    field(name, isObject(schema) ? schema : {}, required.includes(name)),
  );
  return {
    element: fields.length ? fields.map((each) => each.element) : text("tools.noParameters", "p.muted"),
    read: () => Object.fromEntries(fields.flatMap((each) => each.entries())),
  };
}

function typeName(schema) {
  const options = schema.anyOf ?? schema.oneOf;
  if (options) return options.map(typeName).join(" | ");
  if (schema.type === "array" && isObject(schema.items)) return `${typeName(schema.items)}[]`;
  return [schema.type ?? schema.$ref?.split("/").pop() ?? "any"].flat().join(" | ");
}

function field(name, schema, required) {
  const types = typeName(schema)
    .split(" | ")
    .filter((type) => type !== "null");
  const choices =
    schema.enum ??
    schema.anyOf?.find((option) => option.enum)?.enum ??
    (types.join() === "boolean" ? [true, false] : null);
  const isText = !choices && types.includes("string");
  const shown = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const fallback = schema.default == null ? "" : shown(schema.default);
  const example = types[0]?.endsWith("[]") ? "[…]" : types[0] === "object" ? "{…}" : "";
  const input = choices
    ? h(
        "select.field",
        { name },
        h("option", { value: "" }, fallback && `(${fallback})`),
        choices.map((choice) => h("option", { value: JSON.stringify(choice) }, shown(choice))),
      )
    : h(`textarea.field${isText ? "" : ".mono"}`, {
        name,
        rows: 1,
        spellcheck: "false",
        placeholder: fallback || example,
      });

  function entries() {
    if (!input.value) return [];
    try {
      return [[name, isText ? input.value : parseJson(input.value)]];
    } catch {
      if (example) throw new Error(`${name}: ${t("tools.notJson")}`);
      return [[name, input.value]];
    }
  }

  const head = [
    h("code", null, name),
    h("span.type", null, typeName(schema)),
    required && text("tools.required", "span.required"),
  ];
  const element = h(
    "label.parameter",
    null,
    h("span.parameter-head", null, head),
    schema.description && h("span.muted", null, schema.description),
    input,
  );
  return { element, entries };
}
