import MarkdownIt from "markdown-it";
import type { Commit, FileVersion } from "../../../git/commits.ts";
import type { Repository } from "../../../git/repository.ts";

export const CONFLICT_MARKER = /^(<{7}|>{7}) /m;

const MIDDLE = "=======";

/** Any other marker, of any length, also after a formatter has indented it or made a heading or a quote of it. */
const TRACE = /^[\s#]*((<{7,}|>{7,}|\|{7,})( |$)|(> ){7})/;

/** Where git puts a file that conflicts with a folder. */
const MOVED_ASIDE = /~(HEAD|[0-9a-f]{40,64})$/;

/** Tells whether a file's added lines are left from a conflict. It must be shown a branch's commits oldest first. */
export function conflictFinder(
  repo: Repository,
): (commit: Commit, file: FileVersion, added: string[]) => Promise<boolean> {
  /** By path, the lines like markers that a merge has written, each with how often one of its sides had it. */
  const written = new Map<string, Map<string, number>>();
  return async ({ parents }, file, added) => {
    const { path } = file;
    const now = parents.length > 1 || written.has(path) ? await tracesIn(repo, file.id) : [];
    if (parents.length > 1 && now.length > 0) {
      const sides = await Promise.all(parents.map((parent) => tracesIn(repo, `${parent}:${path}`)));
      written.set(path, new Map([...beyond(sides, now), ...(written.get(path) ?? [])]));
    }
    const isLeft = [...(written.get(path) ?? [])].some(([trace, before]) => countOf(trace, now) > before);
    if (MOVED_ASIDE.test(path) || isLeft) return true;
    return added.some((line) => CONFLICT_MARKER.test(line)) && !(await isExample(repo, file, added));
  };
}

/** The traces that a merge has more often than either side. A heading that it has retitled is none. */
function beyond(sides: string[][], merged: string[]): [trace: string, before: number][] {
  const isMiddle = (trace: string): boolean => trace.endsWith(`\n${MIDDLE}`);
  const hasNoNewMiddle = sides.some((side) => side.filter(isMiddle).length >= merged.filter(isMiddle).length);
  return [...new Set(merged)]
    .filter((trace) => !(isMiddle(trace) && hasNoNewMiddle))
    .map((trace): [string, number] => [trace, Math.max(...sides.map((side) => countOf(trace, side)))])
    .filter(([trace, before]) => countOf(trace, merged) > before);
}

function countOf(trace: string, traces: string[]): number {
  return traces.filter((one) => one === trace).length;
}

/** The middle marker also underlines headings, so it is known by the line above it, and is none if it fits that line. */
async function tracesIn(repo: Repository, blob: string): Promise<string[]> {
  const lines = (await repo.objects.read(blob))?.content.split(/\r?\n/) ?? [];
  return lines.flatMap((line, index) => {
    if (line.trim() !== MIDDLE) return TRACE.test(line) ? line.trim() : [];
    const above = lines[index - 1] ?? "";
    const isHeading = above.length === line.length && /^\s*(\p{Lu}|v?\d+\.\d)/u.test(above);
    return isHeading ? [] : `${above.trim()}\n${MIDDLE}`;
  });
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
