// The API reference, generated from /openapi.json, with a form for each operation.

import { formatMessage } from "../shared/messages.js";
import { fetchResponse, requestJson, requireUserFacingError } from "./api.js";
import { confirmDeletion, createField } from "./dialogs.js";
import { createRetryNotice, h, setChildren } from "./dom.js";

/** @typedef {Record<string, any>} SpecNode A part of the OpenAPI document. */

/** @type {SpecNode} */
let spec;

/**
 * @param {SpecNode} schema
 * @returns {SpecNode}
 */
function resolveSchema(schema) {
  if (schema.$ref) return resolveSchema(spec.components.schemas[schema.$ref.split("/").at(-1)]);
  return schema.anyOf ? { ...schema, anyOf: null, ...resolveSchema(schema.anyOf[0]) } : schema;
}

/**
 * Returns a value that matches the schema, with type names as placeholders.
 * @param {SpecNode} reference
 * @returns {unknown}
 */
function buildExample(reference) {
  const schema = resolveSchema(reference);
  if (schema.properties)
    return Object.fromEntries(
      Object.entries(schema.properties).map(([name, item]) => [name, buildExample(item)]),
    );
  if (schema.type === "array") return (schema.prefixItems ?? [schema.items]).map(buildExample);
  if (schema.type === "object") return { name: buildExample(schema.additionalProperties) };
  return schema.enum?.join(" | ") ?? schema.type;
}

/** @param {string} text */
const renderInlineCode = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));
/** @param {unknown} value */
const formatJson = (value) => JSON.stringify(value, null, 2);

/** @param {SpecNode} parameter */
function createParameterField({ name, schema: reference, required, description }) {
  const schema = resolveSchema(reference);
  const isFile = name === "files";
  const control = h("input", {
    name,
    type: isFile ? "file" : "text",
    required,
    multiple: isFile,
    placeholder: !isFile && `${buildExample(schema)}`,
  });
  return createField(
    required ? name : formatMessage("app.api.optional", { name }),
    control,
    description ?? schema.description,
  );
}

/** @param {Response} response */
async function describeResponse(response) {
  const type = response.headers.get("Content-Type") ?? "";
  const isJson = type === "application/json" && response.status !== 204;
  const text = isJson
    ? formatJson(await response.json())
    : formatMessage("app.api.bytes", { count: (await response.blob()).size, type });
  return [
    h("h4", formatMessage("app.api.response", { status: response.status })),
    h("pre", { tabindex: 0 }, text),
  ];
}

/**
 * @param {string} path
 * @param {string} method
 * @param {SpecNode} operation
 */
function createOperationCard(
  path,
  method,
  { summary, description, parameters = [], requestBody, responses },
) {
  const jsonSchema = requestBody?.content["application/json"]?.schema;
  const formReference = requestBody?.content["multipart/form-data"]?.schema;
  const formSchema = formReference ? resolveSchema(formReference) : { properties: {} };
  const responseSchema = (responses[200] ?? responses[201])?.content?.["application/json"]?.schema;
  const output = h("div.stack-compact", { "aria-live": "polite" });

  async function sendOperation() {
    const values = new FormData(form);
    const url = new URL(
      path.replace(/{(\w+)}/g, (_, name) => encodeURIComponent(String(values.get(name)))),
      location.href,
    );
    for (const { name, in: parameterLocation } of parameters) {
      if (parameterLocation === "query" && values.get(name))
        url.searchParams.set(name, String(values.get(name)));
    }
    const fields = new FormData();
    for (const [name, value] of values)
      if (name in formSchema.properties && value) fields.append(name, value);
    const options = jsonSchema
      ? { body: values.get("body"), headers: { "Content-Type": "application/json" } }
      : { body: formReference && fields };
    setChildren(output);
    try {
      setChildren(
        output,
        await describeResponse(await fetchResponse(url.href, { method: method.toUpperCase(), ...options })),
      );
    } catch (error) {
      setChildren(output, createRetryNotice(requireUserFacingError(error).message, sendOperation));
    }
  }

  /** @param {SubmitEvent} event */
  function handleSubmit(event) {
    event.preventDefault();
    if (method !== "delete") return sendOperation();
    return confirmDeletion(
      `${summary}?`,
      formatMessage("app.irreversible"),
      formatMessage("app.action.delete"),
      sendOperation,
    );
  }

  const form = h(
    "form.stack",
    { onsubmit: handleSubmit },
    parameters.map(createParameterField),
    Object.entries(formSchema.properties).map(([name, schema]) =>
      createParameterField({ name, schema, required: formSchema.required.includes(name) }),
    ),
    jsonSchema &&
      createField(
        formatMessage("app.api.body"),
        h("textarea", { name: "body", rows: 5 }, formatJson(buildExample(jsonSchema))),
      ),
    h("div", h("button.button.primary", formatMessage("app.api.send"))),
  );
  const example =
    responseSchema &&
    h(
      "div.stack-compact",
      h("h4", formatMessage("app.api.response_schema")),
      h("pre", { tabindex: 0 }, formatJson(buildExample(responseSchema))),
    );
  return h(
    "details.card.operation",
    h(
      "summary.row",
      h(`span.method.${method}`, method),
      h("code", path),
      h("span.small.muted", summary[0] + summary.slice(1).toLowerCase()),
    ),
    h("div.stack", description && h("p", renderInlineCode(description)), form, output, example),
  );
}

export async function loadApiPage() {
  spec = await requestJson("GET", "/openapi.json");
  document.title = "API · leafdx";
  const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, details]) => ({
      tag: details.tags[0],
      card: createOperationCard(path, method, details),
    })),
  );
  const element = h(
    "div.stack",
    h("h1", formatMessage("app.api.title")),
    h(
      "p.lead",
      renderInlineCode(spec.info.description),
      " ",
      h("a", { href: "/openapi.json" }, formatMessage("app.api.description_link")),
    ),
    [...Map.groupBy(operations, ({ tag }) => tag)].map(([tag, group]) =>
      h(
        "section.stack-compact",
        h("h2", tag),
        group.map(({ card }) => card),
      ),
    ),
  );
  return { element };
}
