import { isWordLike } from "../../../process/secrets.ts";

/** This machine, a service of a compose file, or a name that is reserved for examples. */
const DEVELOPMENT_HOST =
  /^([\w-]+|127\.0\.0\.1|host\.docker\.internal|(.+\.)?example\.(com|org|net)|.+\.(example|test|localhost))$/i;

const PLACEHOLDER = /^(<[a-z_ -]+>|\[[a-z_ -]+\])$/i;

export interface SuspectedSecret {
  /** The index of the text that holds it. */
  index: number;
  value: string;
  /** The scanner's name for this kind, such as GITHUB_TOKEN. */
  rule: string;
}

/** What secretlint's recommended rules take for credentials. */
export async function scanForSecrets(texts: string[]): Promise<SuspectedSecret[]> {
  const [{ lintSource }, { rules: recommended }, { secretLintProfiler }] = await Promise.all([
    import("@secretlint/core"),
    import("@secretlint/secretlint-rule-preset-recommend"),
    import("@secretlint/profiler"),
  ]);
  // It would keep timing marks of every call for the life of the process, and search them all at each new one.
  secretLintProfiler.mark = () => {};
  // An agent must not be able to silence a finding with a comment.
  const rules = recommended
    .filter(({ meta }) => !meta.id.endsWith("filter-comments"))
    .map((rule) => ({ id: rule.meta.id, rule }));
  const content = texts.join("\n");
  const { messages } = await lintSource({
    source: { content, filePath: "added.txt", contentType: "text" },
    options: { config: { rules }, noPhysicFilePath: true },
  });
  let offset = 0;
  const ends = texts.map(({ length }) => (offset += length + 1));
  const suspects = messages.map(({ range: [start, end], messageId }) => ({
    index: ends.findIndex((limit) => start < limit),
    value: content.slice(start, end),
    rule: messageId,
  }));
  return suspects.filter(({ value }) => !isDevelopmentUrl(value));
}

function isDevelopmentUrl(value: string): boolean {
  const [, password = "", host = ""] = value.match(/:\/\/[^:/@]*:([^@/]+)@([\w.-]*)/) ?? [];
  return PLACEHOLDER.test(password) || (isWordLike(password) && DEVELOPMENT_HOST.test(host));
}
