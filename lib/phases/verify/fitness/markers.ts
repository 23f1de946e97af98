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
  /** By path, the lines like markers that a merge has written, and that came from neither side. */
  const traces = new Map<string, string[]>();
  return async ({ parents }, file, added) => {
    const { path } = file;
    const now = parents.length > 1 || traces.has(path) ? await tracesIn(repo, file.id) : [];
    if (parents.length > 1 && now.length > 0) {
      const old = (await Promise.all(parents.map((parent) => tracesIn(repo, `${parent}:${path}`)))).flat();
      traces.set(path, [...(traces.get(path) ?? []), ...now.filter((trace) => !old.includes(trace))]);
    }
    if (MOVED_ASIDE.test(path) || now.some((trace) => traces.get(path)?.includes(trace))) return true;
    return added.some((line) => CONFLICT_MARKER.test(line)) && !(await isExample(repo, file, added));
  };
}

/** The middle marker also underlines headings, so it is known by the line above it, and is none if it fits that line. */
async function tracesIn(repo: Repository, blob: string): Promise<string[]> {
  const lines = (await repo.objects.read(blob))?.content.split(/\r?\n/) ?? [];
  return lines.flatMap((line, index) => {
    if (line.trim() !== MIDDLE) return TRACE.test(line) ? line : [];
    const above = lines[index - 1] ?? "";
    return above.length === line.length && /^\s*(\p{Lu}|v?\d+\.\d)/u.test(above) ? [] : `${above}\n${line}`;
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
