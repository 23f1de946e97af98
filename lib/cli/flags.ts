import { parseArgs } from "node:util";
import { z } from "zod";
import { messageOf, UsageError } from "../errors.ts";
import { oneLine } from "../text.ts";

/**
 * A command's flags, as zod schemas by name. A boolean is a switch, an array may be repeated, and anything else
 * takes one text. `.meta({ description, value })` gives the help; `positional: true` takes it without a flag too.
 */
export type Flags = z.ZodRawShape;
export type Values<F extends Flags> = z.output<z.ZodObject<F>>;

/** The flags as they were typed, by name. A run stores these, and a resume reads them again. */
export type Typed = Record<string, unknown>;

const flagMeta = z.object({
  type: z.string().optional(),
  description: z.string().default(""),
  value: z.string().default("VALUE"),
  positional: z.boolean().default(false),
});

function described(flags: Flags): [string, z.output<typeof flagMeta>][] {
  const { properties = {} } = z.toJSONSchema(z.object(flags), { io: "input", unrepresentable: "any" });
  return Object.entries(properties).map(([name, schema]) => [name, flagMeta.parse(schema)]);
}

function kebab(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function readFlags(argv: string[], flags: Flags): Typed {
  const known = described(flags);
  const options = known.flatMap(([name, { type }]) =>
    [name, kebab(name)].map((spelling) => [
      spelling,
      { type: type === "boolean" ? "boolean" : "string", multiple: true, ...(name === "help" && { short: "h" }) },
    ]),
  );
  const { values, positionals } = parsed(argv, Object.fromEntries(options));

  const typed: Typed = {};
  for (const [name, { type, positional }] of known) {
    const given = [...new Set([name, kebab(name)])].flatMap((spelling) => values[spelling] ?? []);
    if (positional && given.length === 0) given.push(...positionals.splice(0, 1));
    if (given.length > 0) typed[name] = type === "array" ? given : given.at(-1);
  }
  if (positionals.length === 0) return typed;
  throw new UsageError(
    `"${oneLine(positionals.join(" "))}" was not expected. Put a text with spaces in quotes, and see --help.`,
  );
}

function parsed(argv: string[], options: Record<string, { type: "string" | "boolean"; multiple: true }>) {
  try {
    return parseArgs({ args: argv, options, allowPositionals: true });
  } catch (error) {
    throw new UsageError(
      `${oneLine(messageOf(error).replace(/\. To specify a positional.*/s, ""), 300)}. See --help for the flags.`,
    );
  }
}

export function valuesOf<F extends Flags>(typed: Typed, flags: F): Values<F> {
  const result = z.object(flags).safeParse(typed);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path: [name], message }) => {
    const given = typed[String(name)];
    return given === undefined ? message : `--${String(name)} ${oneLine(String(given), 60)}: ${message}`;
  });
  throw new UsageError([...new Set(problems)].join("\n"));
}

export function helpFor(command: string, description: string, flags: Flags): string {
  const known = described(flags);
  const words = known.flatMap(([, { positional, value }]) => (positional ? ` [${value}]` : []));
  const rows = known.map(([name, { type, value, positional, description }]): [string, string] => [
    positional ? value : `--${name}${type === "boolean" ? "" : ` ${value}`}`,
    description,
  ]);
  return `Usage: ${command}${words.join("")} [flags]\n\n${description}\n\n${columns(rows)}`;
}

export function columns(rows: [string, string][]): string {
  const width = rows.reduce((widest, [left]) => Math.max(widest, left.length), 0);
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`.trimEnd()).join("\n");
}

/** Ready-made kinds of flag. */
export const flag = {
  toggle: (description: string) => z.boolean().default(false).meta({ description }),

  text: (value: string, description: string) =>
    z.string().trim().min(1, "must not be empty").optional().meta({ value, description }),

  argument: (value: string, description: string) =>
    z.string().optional().meta({ value, description, positional: true }),

  list: (value: string, description: string) =>
    z.array(z.string().trim().min(1, "must not be empty")).optional().meta({ value, description }),

  count(standard: number, description: string, most?: number) {
    const cure = `give a whole number from 1${most ? ` to ${most}` : ""}`;
    const number = z
      .int(cure)
      .min(1, cure)
      .max(most ?? Number.MAX_SAFE_INTEGER, cure);
    const meta = { value: "N", description: `${description} (default ${standard})` };
    return z.string().regex(/^\d+$/, cure).transform(Number).pipe(number).default(standard).meta(meta);
  },

  /** The first choice is the default. */
  choice<const T extends string>(choices: [T, ...T[]], description: string) {
    const one = z
      .string()
      .toLowerCase()
      .pipe(z.enum(choices, `choose one of ${choices.join(", ")}`));
    const meta = { value: choices.join("|"), description: `${description} (default ${choices[0]})` };
    return one
      .optional()
      .transform((given) => given ?? choices[0])
      .meta(meta);
  },

  /** Some of the choices, with commas between. The default is all. */
  choices<const T extends string>(choices: [T, ...T[]], description: string) {
    const some = z.array(z.enum(choices, `choose from ${choices.join(", ")}, with commas between`));
    const split = (text: string): string[] => text.split(",").map((word) => word.trim().toLowerCase());
    const meta = { value: "LIST", description: `${description}: any of ${choices.join(",")} (default all)` };
    return z.string().transform(split).pipe(some).default(choices).meta(meta);
  },
};

export const COMMON_FLAGS = {
  repo: flag.text("DIR", "the repository (default: the one around the current folder)"),
  json: flag.toggle("print one JSON document; progress goes to standard error"),
  help: flag.toggle("show this help"),
};
