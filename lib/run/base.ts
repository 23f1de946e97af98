import { UsageError } from "../errors.ts";
import type { Repository } from "../workspace/repository.ts";

/** The branch that stories start from and land on. */
export class Base {
  constructor(
    readonly repo: Repository,
    readonly name: string,
    readonly ref: string = `refs/heads/${name}`,
  ) {}

  tip(): Promise<string> {
    return this.repo.resolve(this.ref);
  }
}

/** The configured branch, or else the one that is checked out. */
export async function baseName(repo: Repository, configured: string | undefined): Promise<string> {
  if ((await repo.find("HEAD")) === undefined && configured === undefined) {
    throw new UsageError(`${repo.root} has no commit yet. Make a first one: \`git add . && git commit -m "Start"\`.`);
  }
  const name = configured ?? (await repo.checkedOutBranch());
  if (name === undefined) {
    throw new UsageError(
      "No branch is checked out, so the base is unknown. Switch to one, or set `base` in adscaile.yaml.",
    );
  }
  return name;
}
