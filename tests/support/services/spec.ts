import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import Ajv04 from "ajv-draft-04";

const SPECS = join(import.meta.dir, "../../../../shared/specs");
export const hasSpecs = existsSync(SPECS);
if (!hasSpecs) console.warn("../shared/specs is missing: requests and replies are not validated against the specs.");

const read = (name) => JSON.parse(readFileSync(join(SPECS, `${name}.json`), "utf8"));
const pointer = (...parts) => parts.map((part) => `/${encodeURIComponent(part.replaceAll("/", "~1"))}`).join("");
const OPTIONS = { strict: false, validateFormats: false, inlineRefs: false, code: { optimize: false } };
const validators = new Map();
let adf;

/** Throws unless this is a valid document in Atlassian's format. */
export function checkAdf(document) {
  if (!hasSpecs) return;
  adf ??= new Ajv04(OPTIONS).compile(read("adf-schema"));
  if (!adf(document)) throw new Error(`Not valid ADF: ${JSON.stringify(document).slice(0, 1000)}`);
}

/**
 * Holds a test server and its client to "jira-cloud", "azure-devops" or "github". Both functions throw on a mismatch.
 *
 * - `check({ method, url, body }, { status, body })`: `url` is whole or a path, and bodies are parsed JSON. A reply
 *   of 300 or more whose status the spec leaves out passes, since the specs describe few errors.
 * - `checkSchema(name, value)`: for a part that the operation leaves untyped.
 */
export function specValidator(name) {
  if (!hasSpecs) return { check() {}, checkSchema() {} };
  if (!validators.has(name)) validators.set(name, validatorOf(read(name)));
  return validators.get(name);
}

function validatorOf(spec) {
  const ajv = new Ajv({ ...OPTIONS, validateSchema: false }).addSchema(spec, "spec");
  const routes = Object.keys(spec.paths)
    .map((path) => {
      const pattern = path.replace(/\{(ref|branch)\}/g, ".+").replace(/\{[^}]+\}/g, "[^/]+");
      return { path, pattern: new RegExp(`${pattern}$`, "i"), literal: path.replace(/\{[^}]+\}/g, "").length };
    })
    .sort((a, b) => b.literal - a.literal);

  /** The node at a pointer, past any `$ref`, and the pointer where it really is. */
  function follow(at) {
    const parts = at.split("/").slice(1);
    const node = parts.reduce((parent, part) => parent?.[decodeURIComponent(part).replaceAll("~1", "/")], spec);
    return node?.$ref ? follow(node.$ref.slice(1)) : { node, at };
  }

  function validate(at, value, what) {
    const valid = ajv.getSchema(`spec#${at}`);
    if (!valid(value)) throw new Error(`${what} breaks the spec: ${ajv.errorsText(valid.errors)}`);
  }

  function checkBody({ node, at }, body, what) {
    if (body === undefined || !node?.content?.["application/json"]?.schema) return;
    validate(at + pointer("content", "application/json", "schema"), body, what);
  }

  function checkQuery(places, query, what) {
    const declared = places
      .flatMap((at) => (follow(`${at}/parameters`).node ?? []).map((_, i) => follow(`${at}/parameters/${i}`).node))
      .filter((parameter) => parameter.in === "query");
    for (const [key, value] of query) {
      const parameter = declared.find(({ name }) => name === key);
      if (!parameter && key !== "api-version") throw new Error(`${what} has no parameter ${key}`);
      if (parameter?.schema?.enum?.includes(value) === false) throw new Error(`${what}: ${key} cannot be ${value}`);
    }
    const missing = declared.find(({ name, required }) => required && !query.has(name));
    if (missing) throw new Error(`${what} needs the parameter ${missing.name}`);
  }

  return {
    checkSchema: (name, value) => validate(pointer("components", "schemas", name), value, name),

    check(request, response) {
      const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
      const [method, what] = [request.method.toLowerCase(), `${request.method} ${pathname}`];
      const route = routes.find(({ path, pattern }) => pattern.test(pathname) && spec.paths[path][method]);
      if (!route) throw new Error(`${what} is not in the spec`);

      const operation = pointer("paths", route.path, method);
      checkQuery([pointer("paths", route.path), operation], searchParams, what);
      const sent = follow(`${operation}/requestBody`);
      if (sent.node?.required && request.body === undefined) throw new Error(`${what} needs a body`);
      checkBody(sent, request.body, `The request ${what}`);

      const reply = follow(`${operation}/responses/${response.status}`);
      if (!reply.node && response.status < 300) throw new Error(`${what} never answers ${response.status}`);
      checkBody(reply, response.body, `The reply to ${what}`);
    },
  };
}
