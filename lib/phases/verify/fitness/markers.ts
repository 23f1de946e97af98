import MarkdownIt from "markdown-it";
import { addedLines, type Commit, type FileVersion } from "../../../git/commits.ts";
import type { Repository } from "../../../git/repository.ts";

export const CONFLICT_MARKER = /^(<{7}|>{7}) /m;

/** A marker of any kind or length, also after a formatter has indented it or made a heading or a quote of it. */
const TRACE = /^[\s#]*((<{7,}|>{7,}|\|{7,})( |$)|={7}\s*$|(> ){7})/;

/** Where git puts a file that conflicts with a folder. */
const MOVED_ASIDE = /~(HEAD|[0-9a-f]{40,64})$/;

/** Tells whether a file's added lines are left from a conflict. It must be shown a branch's commits oldest first. */
export function conflictFinder(
  repo: Repository,
): (commit: Commit, file: FileVersion, added: string[]) => Promise<boolean> {
  /** By path, the lines like markers that a merge has written, and that came from neither side. */
  const traces = new Map<string, string[]>();
  return async ({ parents }, file, added) => {
    const { path } = file;
    if (parents.length > 1 && added.some((line) => TRACE.test(line))) {
      const own = await addedLines(repo, { ...file, originals: parents.map((parent) => `${parent}:${path}`) });
      traces.set(path, [...(traces.get(path) ?? []), ...own.filter((line) => TRACE.test(line))]);
    }
    if (MOVED_ASIDE.test(path) || new Set(traces.get(path)).intersection(new Set(added)).size > 0) return true;
    return added.some((line) => CONFLICT_MARKER.test(line)) && !(await isExample(repo, file, added));
  };
}

/** The markers are all in Markdown code blocks that are wholly new. A real conflict holds lines of the base. */
async function isExample(repo: Repository, file: FileVersion, added: string[]): Promise<boolean> {
  if (!/\.(md|mdx|markdown)$/i.test(file.path)) return false;
  const isNew = new Set(["", ...added]);
  const shown = new MarkdownIt()
    .parse((await repo.objects.read(file.id))?.content ?? "", {})
    .flatMap(({ type, content }) => (type === "fence" ? [content.split("\n")] : []))
    .filter((lines) => lines.every((line) => isNew.has(line)));
  const markers = (lines: string[]): number => lines.filter((line) => CONFLICT_MARKER.test(line)).length;
  return markers(shown.flat()) === markers(added);
}
