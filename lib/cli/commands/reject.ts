import { UsageError } from "../../errors.ts";
import { recordOf, updateRecord } from "../../phases/records.ts";
import { lockRepository } from "../../run/lock.ts";
import { shellWord } from "../../text.ts";
import { openRepository } from "../../workspace/repository.ts";
import { command } from "../command.ts";
import { decide, nothingWaits, refuseAgents, waitingGate } from "../decide.ts";
import { report, sayNext } from "../exit.ts";
import { flag } from "../flags.ts";
import { openHistory } from "../history.ts";
import { whoIs } from "../person.ts";
import { openProject } from "../project.ts";

const flags = {
  name: flag.argument("RUN|KEY", "the run or the task (default: the latest that waits)"),
  reason: flag.text("TEXT", "what must change; it goes to the step that made the work"),
};

export default command(flags, async ({ name, reason, repo: dir, json }) => {
  refuseAgents();
  if (reason === undefined) throw new UsageError('Say what must change: adscaile reject RUN --reason "…".');
  using history = await openHistory(dir);
  using repo = await openRepository(history);
  const gate = waitingGate(history, name);
  if (gate === undefined) return sendBack(dir, name, reason, json);
  const by = whoIs(repo);
  decide(history, gate, { kind: "rejected", reason, by, how: "command" });
  report(json, { run: gate.run, gate: gate.title, state: "rejected", by }, () => `"${gate.title}" is sent back.`);
  sayNext(`adscaile resume ${gate.run}`, dir);
});

/** A reviewed story that waits for a person goes back to its implementer. */
async function sendBack(dir: string | undefined, name: string | undefined, reason: string, json: boolean) {
  using project = await openProject(dir);
  const record = name === undefined ? undefined : recordOf(project, name);
  if (name === undefined || record?.approved === undefined) throw nothingWaits(name);
  using _lock = lockRepository(project.repo.gitDir, "adscaile reject");
  const handBack = { note: "A person rejected the reviewed branch.", answer: reason };
  updateRecord(project, name, { approved: undefined, released: undefined, handBack });
  await project.tracker.mark(name, { status: "todo", reopen: true });
  report(json, { key: name, state: "rejected" }, () => `${name} goes back to its implementer.`);
  return void sayNext(`adscaile --story ${shellWord(name)}`, dir);
}
