import { messageOf } from "../../errors.ts";
import { oneLine } from "../../text.ts";
import { catalog, type Entry, isRecipe, loadWorkflow } from "../catalog.ts";
import { command } from "../command.ts";
import { report } from "../exit.ts";
import { columns } from "../flags.ts";

export default command({}, async ({ repo, json }) => {
  const entries = await catalog(repo);
  const workflows = await Promise.all(
    entries.map(async (entry) => ({
      ...entry,
      kind: isRecipe(entry.file) ? "recipe" : "script",
      overridden: entries.find(({ name }) => name === entry.name) !== entry,
      ...(await describe(entry, repo)),
    })),
  );
  const groups = [...Map.groupBy(workflows, ({ origin }) => origin)].map(([origin, group]) => {
    const rows = group.map(({ name, description, problem, overridden }): [string, string] => [
      oneLine(name, 40),
      overridden ? "(the one above runs in its place)" : oneLine(problem ?? description ?? ""),
    ]);
    return `${origin === "built-in" ? "Built in" : "In this repository"}:\n${columns(rows)}`;
  });
  report(json, { workflows }, () => groups.join("\n\n"));
});

function describe({ file }: Entry, repo?: string): Promise<{ description?: string; problem?: string }> {
  return loadWorkflow(file, repo).then(
    ({ description }) => ({ description }),
    (error: unknown) => ({ problem: `Cannot run: ${messageOf(error)}` }),
  );
}
