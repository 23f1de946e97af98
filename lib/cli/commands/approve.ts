import { UsageError } from "../../errors.ts";
import { changesOf } from "../../git/changes.ts";
import { openRepository } from "../../git/repository.ts";
import { COMMIT_GATE } from "../../journal/gates.ts";
import { namedStory } from "../../phases/plan/ready.ts";
import { problemsOf } from "../../phases/verify/fitness/examine.ts";
import { summarize, withheldProblems } from "../../phases/verify/fitness/problems.ts";
import { protectedEdits } from "../../phases/verify/protected.ts";
import { release } from "../../story/decisions.ts";
import { approvedCommit } from "../../story/states.ts";
import { recordOf } from "../../story/store.ts";
import { listed, oneLine, shellWord } from "../../text.ts";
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
  subject: flag.words("at a commit's gate: commit it with this subject"),
  resume: RESUME,
};

export default command(flags, async ({ name, subject, resume, repo: dir, json }, typed) => {
  refuseAgents();
  using history = await openHistory(dir);
  refuseAgents(history.gitDir);
  const gate = waitingGate(history, name);
  const target = gate?.run ?? storyNamed(history, name);
  const how = await wayOfDeciding(history, gate, `adscaile approve ${shellWord(target)}`);
  if (subject !== undefined && gate?.title !== COMMIT_GATE)
    throw new UsageError("No commit waits for approval here. Leave out --subject.");
  if (gate === undefined) return approveStory(history, target, json, dir);

  using repo = await openRepository(history);
  const by = whoIs(repo);
  decide(history, gate, { kind: "approved", subject: subject && history.journal.mask(oneLine(subject)), by, how });
  if (resume) return goOn(findRun(history, gate.run), { repo: typed.repo, json: typed.json });
  report(json, { run: gate.run, gate: gate.title, state: "approved", by }, () => `${by} approves ${gateName(gate)}.`);
  sayNext(`adscaile resume ${gate.run}`, dir);
});

/** Lets a story's edits to protected paths land, or what the runner has wrongly taken for unfit. */
async function approveStory(history: History, given: string, json: boolean, dir?: string): Promise<undefined> {
  using project = await openAsPerson(history);
  const { repo } = project;
  const { key } = await namedStory(project, given);
  const record = recordOf(project, key);
  const [{ branch }, approved, base] = [record, approvedCommit(record), await baseTipOf(project, record)];

  const need = record.state.kind === "needs-person" ? record.state.need : undefined;
  if (need?.kind === "approval" && need.paths.length === 0) {
    release(project, key, [need.digest]);
    report(json, { key, released: [] }, () => `${key} may land, although the reviewer held it.`);
    return void sayWhatFollows(history, `adscaile merge ${shellWord(key)}`, dir);
  }

  const tip = branch && (await repo.tipOf(branch));
  const found = branch && tip ? await problemsOf(project, { key, branch }, base, tip) : [];
  const alarms = [...found, ...(withheldProblems(project).get(key) ?? [])].filter(({ fingerprint }) => fingerprint);
  // What only earlier commits hold, the runner takes out by itself, so a release would only let it land.
  const shown = alarms.some(({ atTip }) => atTip) ? alarms.filter(({ atTip }) => atTip) : alarms;
  if (shown.length > 0) {
    const fingerprints = shown.flatMap(({ fingerprint }) => fingerprint ?? []);
    release(project, key, fingerprints);
    withheldProblems(project).delete(key);
    const released = [...new Set(shown.map(({ where }) => where))];
    report(json, { key, released }, () => `${key} may land, although ${summarize(shown)}.`);
    return void sayNext(`adscaile retry ${shellWord(key)}`, dir);
  }

  const { paths, digest } = protectedEdits(project, approved ? await changesOf(repo, base, approved) : []);
  if (paths.length === 0)
    throw new UsageError(`${key} has no reviewed change to a protected path, so nothing waits for approval.`);

  release(project, key, [digest]);
  report(json, { key, released: paths }, () => `${key} may change ${listed(paths)}.`);
  sayWhatFollows(history, `adscaile merge ${shellWord(key)}`, dir);
}
