import { stringify } from "yaml";
import { project } from "../support/project.ts";

export const resource = (kind, name, spec) => ({ apiVersion: "orchestrator.dev/v2", kind, metadata: { name }, spec });

export const agent = (name, command, more = {}) => resource("Agent", name, { capabilities: [name], command, ...more });

export const manifest = (...documents) => documents.map((one) => stringify(one, { lineWidth: 0 })).join("---\n");

/** A repository with no key, no configuration and no test script. */
export function bare(files) {
  return project({ config: null, stories: [], files, env: { ANTHROPIC_API_KEY: undefined } });
}

/** With `flow.yaml` and three QA files. Its commands may keep a log in the home folder. */
export function withFlow(spec, ...others) {
  const workspace = resource("Workspace", "default", { root_path: ".", qa_targets: ["qa"] });
  const qa = { "qa/a.md": "A", "qa/b.md": "B", "qa/deep/c d.md": "C", "qa/README.md": "No item" };
  const files = { ...qa, "flow.yaml": manifest(workspace, ...others, resource("Workflow", "flow", spec)) };
  const shop = project({ stories: [], files, env: { ANTHROPIC_API_KEY: undefined } });
  return { ...shop, log: () => shop.read("../home/log").trim().split("\n") };
}

/** The steps in which a command ran. */
export const ran = ({ json }) => json.steps.filter(({ checks }) => checks.length > 0).map(({ name }) => name);
