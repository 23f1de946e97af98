import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { OUR_PROMPTS, PROMPTS } from "../../agents/reference.ts";
import { UsageError } from "../../errors.ts";
import { oneLine } from "../../text.ts";
import { catalog, isRecipe } from "../catalog.ts";
import { create, type SetUpFile } from "./create.ts";

/** A run finds a prompt in any letter case, so a copy must not stand beside the team's own spelling. */
export function copyOurPrompts(root: string): SetUpFile[] {
  const own = existsSync(join(root, PROMPTS)) ? readdirSync(join(root, PROMPTS)) : [];
  return readdirSync(OUR_PROMPTS)
    .sort()
    .map((name) => {
      const spelled = own.find((theirs) => theirs.toLowerCase() === name) ?? name;
      return create(root, `${PROMPTS}/${spelled}`, readFileSync(join(OUR_PROMPTS, name)));
    });
}

export async function copyOurWorkflow(root: string, name: string): Promise<SetUpFile> {
  const entries = await catalog(root);
  const entry = entries.find((one) => one.name === name);
  if (entry === undefined) {
    const names = entries.filter(({ origin }) => origin === "built-in").map((one) => one.name);
    throw new UsageError(`There is no built-in workflow "${oneLine(name)}". Choose from ${names.join(", ")}.`);
  }
  const { file, origin } = entry;
  if (origin === "repository") return { path: relative(root, file), state: "kept" };
  return create(root, `scripts/workflows/${isRecipe(file) ? "recipes/" : ""}${basename(file)}`, readFileSync(file));
}
