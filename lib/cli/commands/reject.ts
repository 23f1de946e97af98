import { UsageError } from "../../errors.ts";
import { openRepository } from "../../git/repository.ts";
import { namedStory } from "../../phases/plan/ready.ts";
import { reject } from "../../story/decisions.ts";
import { recordOf } from "../../story/store.ts";
import { shellWord } from "../../text.ts";
import { command } from "../command.ts";
import { baseTipOf, openAsPerson, refuseAgents, sayWhatFollows } from "../decide.ts";
import { report, sayNext } from "../exit.ts";
import { flag } from "../flags.ts";
import { decide, gateName, storyNamed, waitingGate } from "../gates.ts";
import { goOn, RESUME } from "../go-on.ts";
import { findRun, type History, openHistory } from "../history.ts";
import { whoIs } from "../person.ts";
import { wayOfDeciding } from "../relay.ts";

const flags = {
  name: flag.argument("RUN|KEY", "the run, task or story (default: the latest run that waits)"),
  reason: flag.words("what must change; it goes to the step that made the work"),
  resume: RESUME,
};

export default command(flags, async ({ name, reason, resume, repo: dir, json }, typed) => {
  refuseAgents();
  if (reason === undefined) throw new UsageError('Say what must change: adscaile reject RUN --reason "…".');
  using history = await openHistory(dir);
  refuseAgents(history.gitDir);
  const gate = waitingGate(history, name);
  const target = gate?.run ?? storyNamed(history, name);
  const how = await wayOfDeciding(history, gate, `adscaile reject ${shellWord(target)} --reason "…"`);
  if (gate === undefined) return rejectStory(history, target, reason, json, dir);

  using repo = await openRepository(history);
  const by = whoIs(repo);
  decide(history, gate, { kind: "rejected", reason, by, how });
  if (resume) return goOn(findRun(history, gate.run), { repo: typed.repo, json: typed.json });
  report(json, { run: gate.run, gate: gate.title, state: "rejected", by }, () => `${gateName(gate)} is sent back.`);
  sayNext(`adscaile resume ${gate.run}`, dir);
});

async function rejectStory(
  history: History,
  given: string,
  reason: string,
  json: boolean,
  dir?: string,
): Promise<undefined> {
  using project = await openAsPerson(history);
  const ticket = await namedStory(project, given);
  const { key } = ticket;
  await reject(project, ticket, reason, await baseTipOf(project, recordOf(project, key)));
  report(json, { key, state: "rejected", by: project.by }, () => `${key} goes back to its implementer.`);
  // Whoever sent it back wants to see it again before it lands.
  sayWhatFollows(history, `adscaile --story ${shellWord(key)} --merge manual`, dir);
}
