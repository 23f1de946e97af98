import { join } from "node:path";
import { z } from "zod";
import { askFor } from "../agents/ask.ts";
import type { Section } from "../agents/message.ts";
import { referenceFolder } from "../agents/reference.ts";
import type { Contract } from "../agents/tags.ts";
import type { Finding } from "../run/events.ts";
import { digest, oneLine } from "../text.ts";
import { writePatch } from "../workspace/changes.ts";
import { change } from "./change.ts";
import { commandOf } from "./check.ts";
import { nothingCommitted } from "./implement.ts";
import { type Approved, type Blocked, blocked } from "./outcomes.ts";
import { approvalOf, recordApproval } from "./verdicts.ts";
import { requestIn, type Work } from "./work.ts";

const REVIEWS = 3;
const PATCH_SHOWN = 60_000;

const word = z.string().trim().toLowerCase();
const finding = z.object({
  severity: word.pipe(z.enum(["critical", "high", "medium", "low"])),
  summary: z.string(),
  file: z.string().optional().catch(undefined),
  line: z.number().optional().catch(undefined),
});

export const REVIEW: Contract<{ verdict: "approve" | "changes"; findings?: Finding[] | null }> = {
  tag: "review",
  shape:
    '{"verdict":"approve"|"changes","findings":[{"severity":"critical"|"high"|"medium"|"low","summary":TEXT,"file":PATH,"line":NUMBER},…]}',
  schema: z.object({ verdict: word.pipe(z.enum(["approve", "changes"])), findings: z.array(finding).nullish() }),
};

type Rejected = { kind: "rejected"; commit: string; findings: Finding[] };

/** What the reviewer has seen before, so that it can keep to what is new. */
export interface Earlier {
  /** A commit or a tree. */
  state: string;
  sections: Section[];
}

/** Has the branch's head reviewed, and its findings fixed and checked, until it is approved or three reviews are used. */
export async function review(work: Work, earlier?: Earlier): Promise<Approved | Blocked> {
  for (let number = 1; ; number++) {
    const round = work.scope(`review-${number}`);
    const verdict = await round.step("verdict", () => judge(round, earlier));
    if (verdict.kind !== "rejected") return verdict;

    const text = describeFindings(verdict.findings);
    if (number >= REVIEWS) {
      return blocked(`after ${number} reviews, the reviewer still wants changes: ${oneLine(text)}`, { detail: text });
    }
    const fixed = await change(round.scope("fix"), {
      role: "implementer",
      prompt: "implement",
      task: "The reviewer sent the work back. Deal with each finding, test first, and commit.",
      sections: [{ title: "The reviewer's findings", text }],
      subject: `${work.story.title} (review findings)`,
    });
    if (fixed.kind === "blocked") return fixed;
    const sections = [
      { title: "The open findings of the last review", text },
      { title: "What the implementer says about them", text: fixed.answer },
    ];
    earlier = { state: verdict.commit, sections };
  }
}

export function isBlocking({ severity }: Finding): boolean {
  return severity === "critical" || severity === "high";
}

export function describeFindings(findings: Finding[]): string {
  const line = ({ severity, summary, file, line }: Finding): string =>
    `- ${severity}: ${summary}${file ? ` (${file}${line ? `:${line}` : ""})` : ""}`;
  return findings.map(line).join("\n") || "The reviewer asked for changes and named none.";
}

async function judge(work: Work, earlier: Earlier | undefined): Promise<Approved | Rejected | Blocked> {
  if (!(await work.isAhead())) return nothingCommitted({ answer: "The branch does not differ from the base." });
  const commit = await work.head();
  const known = approvalOf(work, work.story, commit);
  if (known) return known;

  work.emit({ type: "phase", phase: "review" });
  const range = earlier ? `${earlier.state}..${commit}` : `${await work.base.tip()}...${commit}`;
  const request = requestIn(work, {
    role: "reviewer",
    prompt: "review",
    task: earlier ? "Review what has changed since the last review." : "Review the branch against the ticket.",
    sections: [
      { title: "The runner's evidence", text: await evidence(work) },
      ...(earlier?.sections ?? []),
      await patchSection(work, earlier ? "What changed since the last review" : "The diff", range),
    ],
    readOnly: true,
  });
  // The name holds the commit, so that an answer about one commit can never stand for another.
  const reply = await work.slot.scratch(() => askFor(work, `reviewer-${commit.slice(0, 12)}`, REVIEW, request));
  if (reply.kind === "gave-up") return blocked(`the reviewer gave up: ${reply.reason}`);
  if (reply.kind !== "answered") return blocked(reply.reason, { symptom: reply.final ? undefined : reply.reason });

  const findings = reply.value.findings ?? [];
  const approved = reply.value.verdict === "approve" && !findings.some(isBlocking);
  if (approved) recordApproval(work, work.story, { kind: "approved", commit, findings });
  work.emit({ type: "verdict", commit, approved, findings });
  return { kind: approved ? "approved" : "rejected", commit, findings };
}

async function evidence(work: Work): Promise<string> {
  const checks = work.checks.map((one) => `Check, run by the runner before anything lands: ${commandOf(one)}`);
  const files = (await work.changes()).map(({ kind, path }) => `${kind}: ${path}`);
  return [...(checks.length > 0 ? checks : ["This repository has no checks."]), ...files].join("\n");
}

export async function patchSection(work: Work, title: string, range: string): Promise<Section> {
  const path = join(referenceFolder(work), `diff-${digest(range).slice(0, 12)}.patch`);
  await writePatch(work.repo, range, path);
  const file = Bun.file(path);
  const rest = file.size > PATCH_SHOWN ? "\n[… cut off here: read the rest in the file …]" : "";
  return { title: `${title} (also in ${path})`, text: (await file.slice(0, PATCH_SHOWN).text()) + rest };
}
