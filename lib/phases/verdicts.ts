import type { Job } from "../run/job.ts";
import { type Assignment, ticketDigest } from "./assignment.ts";
import type { Approved } from "./outcomes.ts";

/** Approvals are facts, keyed by commit and ticket text: any later run may use one, and none can go stale. */
export function approvalOf(job: Job, story: Assignment, commit: string): Approved | undefined {
  return job.journal.facts<Approved>("approval").get(`${commit} ${ticketDigest(story)}`);
}

export function recordApproval(job: Job, story: Assignment, approval: Approved): void {
  job.journal.facts<Approved>("approval").set(`${approval.commit} ${ticketDigest(story)}`, approval);
}
