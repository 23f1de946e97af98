import { join } from "node:path";
import { z } from "zod";
import { askFor } from "../../agents/ask.ts";
import type { Section } from "../../agents/message.ts";
import { unlessPlaceholder } from "../../agents/placeholder.ts";
import { referenceFolder, shorten } from "../../agents/reference.ts";
import type { Contract } from "../../agents/tags.ts";
import { writePatch } from "../../git/changes.ts";
import type { Finding, Review } from "../../journal/events.ts";
import type { Proof } from "../../journal/evidence.ts";
import { accountsText } from "../../story/accounts.ts";
import { reviewedState, taskReviews } from "../../story/approvals.ts";
import { type Criterion, criteriaOf } from "../../story/criteria.ts";
import { type Blocked, blocked, gaveUp } from "../../story/outcomes.ts";
import { recordOf } from "../../story/store.ts";
import { digest } from "../../text.ts";
import { evidenceAsMarkdown, examine } from "../verify/evidence.ts";
import { type Brief, requestIn, type Work } from "../work.ts";
import { answerSchema, gapsIn, pathsIn, unmetAsFindings, verdictsOn } from "./criteria-verdicts.ts";
import { accountsOf } from "./implement.ts";
import { rejection, type Verdict, verdictOf } from "./verdict.ts";

const PATCH_SHOWN = 60_000;
const CLAIMS_SHOWN = 20_000;
const FILE_LIST_SHOWN = 20_000;

const word = z.string().trim().toLowerCase();
const finding = z.object({
  severity: word.pipe(z.enum(["critical", "high", "medium", "low"])),
  summary: z.string(),
  file: z.string().optional().catch(undefined),
  line: z.number().optional().catch(undefined),
});

const reviewSchema = z.looseObject({
  verdict: word.pipe(z.enum(["approve", "changes"])),
  findings: z.array(finding).nullish(),
  criteria: z.array(answerSchema).nullish(),
  hold: z
    .union([z.string().trim(), z.literal(false)])
    .nullish()
    .transform((text) => unlessPlaceholder(text || undefined)),
});

type ReviewAnswer = z.infer<typeof reviewSchema>;

const CRITERIA_SHAPE = '"criteria":[{"id":"AC1","met":true|false,"where":"PATH:LINE","test":"PATH: TITLE"},…],';
const CRITERIA_NOTE =
  'Give one entry of "criteria" for each numbered criterion, and one with "text":TEXT in place of "id" for each other requirement of the ticket.';
const HOLD_NOTE = 'Add "hold":TEXT only where a person must decide: it keeps the work from landing until one has.';

/** The prompts that hold the work to the whole ticket. */
const WHOLE_TICKET = ["review", "verify", "verify-plan", "sdd-review"];

/** Why `proof: require` sends a branch back. */
const UNPROVEN: Partial<Record<Proof["kind"], string>> = {
  "no-tests": "No test file was added or changed. Add a test that fails without your change and passes with it.",
  "passes-on-base":
    "The branch's tests pass on the base too, without the rest of the change. Add a test that fails there.",
};

interface ReviewBrief extends Brief {
  /** The range whose diff is shown: the branch's by default, and `false` where the review is not of a change. */
  diff?: string | false;
  diffTitle?: string;
  /** Whether it is to give a verdict on each acceptance criterion. By default, its prompt decides. */
  criteria?: boolean;
}

/** One reviewer's verdict on the head, from the call `name`. It fails on `changes`, a serious finding or an unmet criterion. */
export async function askReviewer(work: Work, name: string, brief: ReviewBrief): Promise<Verdict | Blocked> {
  const commit = await work.head();
  const { evidence, range, base } = (brief.diff !== false && (await examine(work))) || {};
  const lack = evidence && work.config.proof === "require" && UNPROVEN[evidence.proof.kind];
  if (lack) return rejection([lack], { by: "proof", commit });

  const diff = brief.diff ?? range ?? `${await work.base.tip()}...${commit}`;
  const sections = [
    ...(evidence ? [{ title: "The runner's evidence", text: evidenceAsMarkdown(evidence) }, await fileList(work)] : []),
    ...(diff ? await claims(work, commit) : []),
    ...(brief.sections ?? []),
    ...(diff ? [await patchSection(work, brief.diffTitle ?? "The diff", diff)] : []),
  ];
  work.emit({ type: "phase", phase: "review" });
  const request = requestIn(work, { ...brief, sections, readOnly: true });
  const isAsked = work.config.criteria !== "off" && (brief.criteria ?? WHOLE_TICKET.includes(brief.prompt));
  const asked = isAsked ? criteriaOf(work.story) : undefined;
  const contract = await contractFor(work, commit, asked);
  const reply = await work.slot.scratch(() => askFor(work, name, contract, request));
  if (reply.kind === "gave-up") return gaveUp(reply.reason, "the reviewer gave up: ");
  if (reply.kind !== "answered") return blocked(reply.reason, { symptom: reply.final ? undefined : reply.reason });

  const review = { commit, ...judged(work, reply.value, asked) };
  work.emit({ type: "verdict", ...review, prompt: brief.prompt });
  const { approved, findings, ...rest } = review;
  const isWhole = brief.role === "reviewer" && brief.diff === undefined && WHOLE_TICKET.includes(brief.prompt);
  if (approved && isWhole && recordOf(work, work.story.key).task === work.id) {
    const accounts = await accountsOf(work, commit);
    const state = reviewedState(work.story, await work.repo.treeOf(commit));
    taskReviews(work).set(state, { kind: "approved", ...rest, findings, base, evidence, accounts });
  }
  return { ...verdictOf(approved, findings), by: "reviewer", ...rest };
}

/** Under `criteria: require`, an approval with gaps is a malformed answer, so it is the reviewer who is asked again. */
async function contractFor(work: Work, commit: string, asked?: Criterion[]): Promise<Contract<ReviewAnswer>> {
  const paths = asked && work.config.criteria === "require" ? await pathsIn(work, commit) : undefined;
  return {
    tag: "review",
    shape: `{"verdict":"approve"|"changes",${asked ? CRITERIA_SHAPE : ""}"findings":[{"severity":"critical"|"high"|"medium"|"low","summary":TEXT,"file":PATH,"line":NUMBER},…]}`,
    notes: asked ? [CRITERIA_NOTE, HOLD_NOTE] : [HOLD_NOTE],
    schema: reviewSchema.superRefine((answer, context) => {
      const { approved, criteria = [] } = judged(work, answer, asked);
      for (const key of approved ? strayFindings(answer) : []) {
        context.addIssue(`"${key}" has a serious finding. Put it under "findings" if it still stands, or leave it out`);
      }
      if (paths && approved) for (const gap of gapsIn(criteria, paths)) context.addIssue(gap);
    }),
    passing: { verdict: "approve" },
  };
}

const SETTLED = /^(resolved|fixed|closed|addressed|previous|earlier|prior)/i;

/** The keys of the agent's own making under which it lists a serious finding. */
function strayFindings(answer: ReviewAnswer): string[] {
  const isSerious = (value: unknown): boolean => {
    const { data } = finding.pick({ severity: true }).safeParse(value);
    return data !== undefined && isBlocking(data);
  };
  return Object.keys(answer).filter(
    (key) => key !== "findings" && !SETTLED.test(key) && [answer[key]].flat().some(isSerious),
  );
}

function judged({ config, story }: Work, answer: ReviewAnswer, asked?: Criterion[]): Omit<Review, "commit"> {
  const answers = config.criteria === "off" ? [] : (answer.criteria ?? []);
  const verdicts = verdictsOn(asked ?? criteriaOf(story), answers);
  const findings = [...unmetAsFindings(verdicts), ...(answer.findings ?? [])];
  const { hold } = answer;
  // With a hold and no fault to fix, there is nothing for the implementer to do.
  const approved = (answer.verdict === "approve" || hold !== undefined) && !findings.some(isBlocking);
  return { approved, findings, criteria: asked && verdicts, hold };
}

/** What the implementer has said of the branch, which is also where it disputes a finding. */
async function claims(work: Work, commit: string): Promise<Section[]> {
  const text = shorten(work, accountsText(await accountsOf(work, commit)), CLAIMS_SHOWN);
  return text ? [{ title: "What the implementer says of its work, oldest first. It is a claim: check it", text }] : [];
}

function isBlocking({ severity }: Pick<Finding, "severity">): boolean {
  return severity === "critical" || severity === "high";
}

async function fileList(work: Work): Promise<Section> {
  const lines = (await work.changes()).map(({ kind, path }) => `${kind}: ${path}`);
  return { title: "Files that the branch changes", text: shorten(work, lines.join("\n"), FILE_LIST_SHOWN) };
}

export async function patchSection(work: Work, title: string, range: string, only?: string[]): Promise<Section> {
  const path = join(referenceFolder(work), `diff-${digest(only ? [range, only] : range).slice(0, 12)}.patch`);
  await writePatch(work.repo, range, path, only);
  const file = Bun.file(path);
  const rest = file.size > PATCH_SHOWN ? "\n[… cut off here: read the rest in the file …]" : "";
  return { title: `${title} (also in ${path})`, text: (await file.slice(0, PATCH_SHOWN).text()) + rest };
}
