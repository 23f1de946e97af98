import { UsageError } from "../../errors.ts";
import { protectedEdits } from "../../phases/protected.ts";
import { namedStory } from "../../phases/ready.ts";
import { recordOf, updateRecord } from "../../phases/records.ts";
import { baseName } from "../../run/base.ts";
import { listed } from "../../text.ts";
import { changesOf } from "../../workspace/changes.ts";
import { command } from "../command.ts";
import { report } from "../exit.ts";
import { flag } from "../flags.ts";
import { openProject } from "../project.ts";

export default command({ key: flag.argument("KEY", "the story") }, async ({ key: given, repo: dir, json }) => {
  if (given === undefined) throw new UsageError("Name the story: adscaile approve KEY.");
  if (process.env.ADSCAILE_ROLE) throw new UsageError("An agent cannot approve. A person must run this command.");
  using project = await openProject(dir);
  const { repo, config } = project;
  const { key } = await namedStory(project, given);
  const { approved } = recordOf(project, key) ?? {};
  const name = await baseName(repo, config.base);
  const onRemote =
    config.forge.kind === "local" ? undefined : await repo.find(`refs/remotes/${config.forge.remote}/${name}`);
  const base = onRemote ?? (await repo.resolve(`refs/heads/${name}`));
  const { paths, digest } = protectedEdits(project, approved ? await changesOf(repo, base, approved) : []);
  if (paths.length === 0)
    throw new UsageError(`${key} has no reviewed change to a protected path, so nothing waits for approval.`);

  updateRecord(project, key, { released: digest });
  report(json, { key, released: paths }, () => `${key} may change ${listed(paths)}.`);
  console.error("Next: adscaile --phasesOnly merge");
});
