import { fetchJson } from "./api.js";
import { createElement, getElement } from "./dom.js";

/** Convert a description to nodes, rendering `backticked` parts as code. */
function renderDescription(text = "") {
  return text.split("`").map((part, index) => (index % 2 ? createElement("code", {}, part) : part));
}

function renderType(schema) {
  if (schema.$ref) {
    const name = schema.$ref.split("/").pop();
    return [createElement("a", { href: `#${name}` }, name)];
  }
  const members = schema.anyOf ?? schema.oneOf;
  if (members) return members.flatMap((member, index) => [index ? " | " : "", ...renderType(member)]);
  return schema.items ? ["[", ...renderType(schema.items), "]"] : [schema.type];
}

function formatConstraints({ minimum, maximum, maxLength, maxItems, default: defaultValue }) {
  return [
    maximum !== undefined && `${minimum} to ${maximum}`,
    maxLength && `at most ${maxLength.toLocaleString("en")} characters`,
    maxItems && `at most ${maxItems.toLocaleString("en")} items`,
    defaultValue !== undefined && `default ${defaultValue.toLocaleString("en")}`,
  ].flatMap((constraint) => (constraint ? [` · ${constraint}`] : []));
}

/** Render a titled list of `[name, schema, description]` rows, or nothing if there are none. */
function renderDefinitions(title, rows) {
  const renderRow = ([name, schema, description]) => {
    const type = createElement("span", { className: "type" }, ...renderType(schema), ...formatConstraints(schema));
    return [
      createElement("dt", {}, createElement("code", {}, name)),
      createElement("dd", {}, type, ...renderDescription(description)),
    ];
  };
  return rows.length ? [createElement("h3", {}, title), createElement("dl", {}, ...rows.flatMap(renderRow))] : [];
}

/** Format a reply with rounded scores and one line for each innermost object. */
function formatReply(reply) {
  const roundNumber = (_, value) => (typeof value === "number" ? Number(value.toFixed(3)) : value);
  const json = JSON.stringify(reply, roundNumber, 2);
  return json.replace(/\{\n[^{}]*\}/g, (object) => object.replace(/\n\s*/g, " "));
}

function renderCard(id, title, description, ...children) {
  const introduction = [createElement("h2", {}, title), createElement("p", {}, ...renderDescription(description))];
  return createElement("section", { className: "card", id }, ...introduction, ...children);
}

function renderOperation(path, method, { operationId, description, parameters = [], requestBody, responses }) {
  const getContent = (message) => message?.content["application/json"];
  const url = new URL(`.${path}`, location.href);
  const examples = Object.entries(getContent(requestBody)?.examples ?? {}).flatMap(([name, { value }]) => [
    createElement("h3", {}, `Example: ${name.toLowerCase()}`),
    createElement("pre", {}, `curl ${url} -H 'Content-Type: application/json' \\\n  -d '${JSON.stringify(value)}'`),
    createElement("pre", { className: "reply" }, formatReply(getContent(responses[200]).examples[name].value)),
  ]);
  const parameterRows = parameters.map(({ name, schema }) => [name, schema, schema.description]);
  const responseRows = Object.entries(responses).map(([status, response]) => [
    status,
    getContent(response).schema,
    response.description,
  ]);
  return renderCard(
    `operation-${operationId}`,
    `${method.toUpperCase()} ${path}`,
    description,
    ...renderDefinitions("Request", requestBody ? [["body", getContent(requestBody).schema]] : []),
    ...renderDefinitions("Query parameters", parameterRows),
    ...renderDefinitions("Responses", responseRows),
    ...examples,
  );
}

function renderSchema(name, schema) {
  const { description, properties, required = [] } = schema;
  const fields = Object.entries(properties ?? {}).map(([key, field]) => [
    required.includes(key) ? key : `${key} (optional)`,
    field,
    field.description,
  ]);
  const definitions = properties ? renderDefinitions("Fields", fields) : renderDefinitions("Type", [[name, schema]]);
  return renderCard(name, name, description, ...definitions);
}

try {
  const { paths, components } = await fetchJson("openapi.json");
  getElement("reference").append(
    ...Object.entries(paths).flatMap(([path, operations]) =>
      Object.entries(operations).map(([method, operation]) => renderOperation(path, method, operation)),
    ),
    ...Object.entries(components.schemas).map(([name, schema]) => renderSchema(name, schema)),
  );
  getElement(location.hash.slice(1))?.scrollIntoView();
} catch (error) {
  getElement("reference").append(createElement("p", { id: "status", className: "error" }, error.message));
}
