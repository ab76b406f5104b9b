// @ts-check
// The playground: runs a query or a subscription, and lists the schema. All text is set as text.
"use strict";

/** @typedef {{ name: string | null, kind: string, ofType: TypeRef | null }} TypeRef */
/** @typedef {{ name: string, description: string | null, type: TypeRef, args?: Field[] }} Field */
/** @typedef {{ query: string, variables: unknown }} Operation */

const MAX_MESSAGES = 50;
const MAX_LISTED = 100;
const TYPE_REF = "type { name kind ofType { name kind ofType { name kind ofType { name kind } } } }";
const TYPE_QUERY = `query($name: String!) { __type(name: $name) {
  fields { name description ${TYPE_REF} args { name ${TYPE_REF} } }
  inputFields { name description ${TYPE_REF} } } }`;

/** @param {string} id */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
const endpoint = new URL(element("request").dataset.endpoint ?? "", location.href);

/** @type {WebSocket | undefined} */
let socket;

/** @param {string} text */
function say(text) {
  element("state").textContent = text;
}

/** @param {Operation} operation */
async function post(operation) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(endpoint, { method: "POST", headers, body: JSON.stringify(operation) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {Operation} operation */
async function query(operation) {
  say("Running…");
  const started = performance.now();
  const reply = await post(operation);
  element("reply").textContent = JSON.stringify(reply, null, 2);
  say(reply.errors ? `Failed: ${reply.errors[0].message}` : `Done in ${Math.round(performance.now() - started)} ms.`);
}

/** @param {Operation} operation */
function subscribe(operation) {
  const own = new WebSocket(endpoint.href.replace(/^http/, "ws"), "graphql-transport-ws");
  /** @type {string[]} */
  let messages = [];
  socket = own;
  element("stop").hidden = false;
  own.onopen = () => own.send(JSON.stringify({ type: "connection_init" }));
  own.onclose = (event) => stop(`The connection closed. ${event.reason}`);
  own.onmessage = (event) => {
    const { type, payload } = JSON.parse(event.data);
    if (type === "connection_ack") {
      own.send(JSON.stringify({ type: "subscribe", id: "1", payload: operation }));
      say("Subscribed. New blocks appear here, the newest first.");
    } else if (type === "complete") {
      stop("The subscription has ended.");
    } else {
      messages = [JSON.stringify(payload, null, 2), ...messages].slice(0, MAX_MESSAGES);
      element("reply").textContent = messages.join("\n");
    }
  };
}

/** @param {string} reason */
function stop(reason) {
  if (socket) {
    socket.onclose = socket.onmessage = null;
    socket.close();
  }
  socket = undefined;
  element("stop").hidden = true;
  say(reason);
}

async function run() {
  stop("");
  element("reply").textContent = "";
  const text = element("query").value;
  const variables = element("variables").value.trim();
  history.replaceState(null, "", `?${new URLSearchParams({ playground: "", query: text, variables })}`);
  try {
    const operation = { query: text, variables: variables ? JSON.parse(variables) : {} };
    if (/^\s*subscription\b/m.test(text)) subscribe(operation);
    else await query(operation);
  } catch (error) {
    say(`Failed: ${error}. Check the variables, and that the server is running.`);
  }
}

/** @param {TypeRef} type @returns {string} */
function spelled(type) {
  if (!type.ofType) return type.name ?? "";
  return type.kind === "LIST" ? `[${spelled(type.ofType)}]` : `${spelled(type.ofType)}!`;
}

/** @param {TypeRef} type @returns {TypeRef} */
const innermost = (type) => (type.ofType ? innermost(type.ofType) : type);

/** @param {string} name @returns {Promise<Field[]>} */
async function fieldsOf(name) {
  const type = (await post({ query: TYPE_QUERY, variables: { name } })).data?.__type;
  return type?.fields ?? type?.inputFields ?? [];
}

/** A line that unfolds into the field's arguments and its type's fields. @param {Field} field */
function describe(field) {
  const type = innermost(field.type);
  const unfolds = type.kind.endsWith("OBJECT") || Boolean(field.args?.length);
  const line = document.createElement(unfolds ? "summary" : "div");
  line.textContent = `${field.name}: ${spelled(field.type)}${field.description ? ` # ${field.description}` : ""}`;
  if (!unfolds) return line;
  const details = document.createElement("details");
  const unfold = async () => {
    const args = (field.args ?? []).map((arg) => ({ ...arg, name: `(${arg.name})` }));
    details.append(...[...args, ...(await fieldsOf(type.name ?? ""))].map(describe));
  };
  details.append(line);
  details.addEventListener("toggle", unfold, { once: true });
  return details;
}

async function listSchema() {
  const subscriptions = await fieldsOf("Subscription");
  const fields = await fieldsOf("Query");
  fields.push(...subscriptions.map((field) => ({ ...field, name: `subscription ${field.name}` })));
  const list = () => {
    const found = fields.filter((field) => field.name.includes(element("filter").value.trim()));
    const more = found.length > MAX_LISTED ? [`and ${found.length - MAX_LISTED} more; type a name above`] : [];
    element("schema").replaceChildren(...found.slice(0, MAX_LISTED).map(describe), ...more);
  };
  element("filter").addEventListener("input", list);
  list();
}

element("request").addEventListener("submit", (event) => {
  event.preventDefault();
  run();
});
element("request").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
});
element("stop").addEventListener("click", () => stop("Stopped."));
listSchema().catch((error) => element("schema").append(`The schema could not be read: ${error}`));
