import ms from "ms";
import { z } from "zod";
import { fill } from "../text.ts";

export const ROLES = ["planner", "setup", "implementer", "reviewer", "merger", "blocker"] as const;
export type Role = (typeof ROLES)[number];

/** An object that refuses unknown keys and names the known ones. */
export function section<Shape extends z.ZodRawShape>(shape: Shape, what = "Keys here") {
  const known = `${what} are ${Object.keys(shape).join(", ")}.`;
  return z.strictObject(shape, { error: (issue) => (issue.code === "unrecognized_keys" ? known : undefined) });
}

const DURATION = "write a duration like 500ms, 30s, 10m or 2h";
export const duration = z
  .string(DURATION)
  .regex(/^\d+(\.\d+)? ?(ms|s|m|h)$/i, DURATION)
  .transform((text) => ms(text as ms.StringValue))
  .refine((value) => value > 0, "must be longer than zero");

export const text = z.string().trim().min(1, "must not be empty");

/** YAML reads `true` and `8080` as a boolean and a number, but in a command they are words. */
const word = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);
const line = word.pipe(text);
const argv = z.array(word, "write a list, like [./agent.sh, --fast]").min(1, "must name a program");
const command = z.union([line, argv], "write a shell line or a list of arguments");
const names = z.array(z.string().regex(/^[A-Za-z_]\w*$/, "list names only: values come from the environment"));

const reportPath = text.refine(
  (path) => !/^[/~]|(^|\/)\.\.(\/|$)|[*\n]|\/$/.test(path),
  "name one file, from the repository's root and inside it, like reports/junit.xml",
);

const check = z
  .union(
    [command, section({ run: command, junit: reportPath.optional(), timeout: duration.optional() })],
    "write a shell line, a list of arguments, or { run, junit, timeout }",
  )
  .transform((value) => (typeof value === "string" || Array.isArray(value) ? { run: value } : value))
  .transform((value): Check => ({ timeout: ms("30m"), ...value }));

export interface Check {
  run: string | string[];
  junit?: string;
  timeout: number;
}

const agent = {
  backend: z.enum(["anthropic", "claude-code", "command"]).optional(),
  model: text.optional(),
  command: argv.optional(),
  env: names.optional(),
  effort: z.enum(["low", "medium", "high", "max"]).optional(),
  timeout: duration.optional(),
  idleTimeout: duration.optional(),
  maxTurns: z.int().positive().optional(),
  args: z.array(word, "write a list, like [--fallback-model, sonnet]").optional(),
  deny: z.array(text, "write a list, like [git push, gh]").optional(),
  mcpServers: z.record(z.string().regex(/^[\w-]+$/), z.looseObject({})).optional(),
};
const role = section(agent).optional();

function pattern(allowed: string[]) {
  const samples = Object.fromEntries(allowed.map((name) => [name, "x"]));
  const message = `only ${allowed.map((name) => `{${name}}`).join(" and ")} can be filled in`;
  return text.refine((value) => !/\{\w+\}/.test(fill(value, samples)), message);
}

const usd = z.number().nonnegative();

/** `sandbox: off` is short for `sandbox: { mode: off }`, and some YAML writers spell that `false`. */
const sandbox = z.preprocess(
  (value) => (typeof value === "object" ? value : { mode: value }),
  section({
    mode: z.preprocess(
      (value) => (value === false ? "off" : typeof value === "string" ? value.toLowerCase() : value),
      z.enum(["auto", "required", "off"], "write auto, required or off").default("auto"),
    ),
    network: z.boolean("write true or false").default(true),
    paths: z.array(text).default([]),
    sockets: z.array(text).default([]),
  }),
);

/** Letter case does not count in these, so `*Test.java` would take `Contest.java` too. Folders cover those stacks. */
const TEST_FILES = [
  "**/{test,tests,spec,e2e,testdata,__tests__,__snapshots__,__mocks__,androidTest,*.Tests,*.UnitTests}/**",
  "**/*.{test,spec,cy}.*",
  "**/*_{test,spec}.*",
  "**/test_*.*",
  "**/{test.*,tests.*,conftest.py,*.feature}",
];

export const configSchema = section({
  base: line.optional(),
  checks: z.array(check, "write a list, like [npm test]").optional(),
  agent: section(agent).prefault({}),
  roles: section(
    { planner: role, setup: role, implementer: role, reviewer: role, merger: role, blocker: role },
    "Roles",
  ).prefault({}),
  tracker: section({ kind: z.literal("files").default("files"), path: text.default("backlog") }).prefault({}),
  forge: section({
    kind: z.literal("local").default("local"),
    method: z.enum(["merge", "squash"]).default("merge"),
  }).prefault({}),
  git: section({
    branch: pattern(["key", "slug"])
      .refine((value) => value.includes("{key}"), "must contain {key}, so that each story has its own branch")
      .default("adscaile/{key}/work"),
    commitMessage: pattern(["key", "title"]).default("{key}: {title}"),
  }).prefault({}),
  workspace: section({
    path: text.optional(),
    copy: z.array(text).default([]),
    databasePerSlot: z.boolean().default(false),
  }).prefault({}),
  hooks: section({
    provision: line.optional(),
    snapshot: line.optional(),
    setup: line.optional(),
    restore: line.optional(),
    timeout: duration.prefault("30m"),
  }).prefault({}),
  env: names.default([]),
  sandbox: sandbox.prefault({}),
  proof: z.enum(["off", "report", "require"]).default("report"),
  testFiles: z.array(text).default(TEST_FILES),
  protected: z.array(text).default([]),
  storyBudget: z.number().positive().default(15),
  prices: z.record(text, section({ input: usd, output: usd, cacheRead: usd.optional() })).default({}),
});

export type Config = z.output<typeof configSchema>;
