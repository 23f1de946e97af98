import MarkdownIt from "markdown-it";

const blocks = new MarkdownIt("commonmark").enable("table").disable(["inline", "text_join"]);
const PHRASE = /^(?:blocked[ -]?by|blockers?|depends on)\b\s*(:?)(.*)/i;
const NONE = /^\W*(none|nothing|no|n\/a)\b|^\W*$/i;
const LINK =
  /https?:\/\/[^\s)>]+?\/([\w.-]+\/[\w.-]+)\/(?:issues|pulls?)\/(\d+)|(?<![\w./-])([\w.-]+\/[\w.-]+)?#(\d+)\b/g;

/** An issue, in our repository unless `repo` names one. */
export interface IssueLink {
  repo?: string;
  number: number;
}

/** The blockers on "Blocked by" lines and under such a heading. `unclear` is a declaration that names no issue. */
export function blockersIn(body: string): { links: IssueLink[]; unclear?: string } {
  const declared = declarations(body).map((text) => ({ text, links: linksIn(text) }));
  return {
    links: declared.flatMap(({ links }) => links),
    unclear: declared.find(({ text, links }) => links.length === 0 && !NONE.test(text))?.text,
  };
}

function declarations(body: string): string[] {
  const found: string[] = [];
  const tokens = blocks.parse(body, {});
  /** What ends the declaration that is being read: a heading of this rank, or the end of a list. */
  let until: string | undefined;
  for (const [at, { type, content, level, tag }] of tokens.entries()) {
    const ends = type === "heading_open" ? tag <= (until ?? "") : until === "list" && type.endsWith("list_close");
    if (ends && level === 0) until = undefined;
    if (type !== "inline") continue;
    const opener = tokens[at - 1];
    for (const line of content.split("\n")) {
      const plain = line.replace(/\*+|(?<!\w)_+|_+(?!\w)|^\[[ x]\]/gi, "").trim();
      const [phrase, colon, rest = ""] = plain.match(PHRASE) ?? [];
      if (until !== undefined) found.push(`${found.pop()} ${plain}`.trim());
      else if (phrase && rest === "") {
        found.push("");
        if (opener?.type === "heading_open") until = opener.tag;
        else if (tokens[at + 2]?.type.endsWith("list_open")) until = "list";
        else found.push(content.slice(content.indexOf(line) + line.length).trim());
      } else if (phrase && (colon || linksIn(rest).length > 0)) found.push(rest.trim());
    }
  }
  return found;
}

function linksIn(text: string): IssueLink[] {
  // The words of a Markdown link to an issue may give its number without its repository.
  const targets = text.replace(/\[[^[\]]*\](?=\(http[^\s)]*\/\d+\))/g, "");
  return [...targets.matchAll(LINK)].map(([, urlRepo, urlNumber, repo, number]) => ({
    repo: urlRepo ?? repo,
    number: Number(urlNumber ?? number),
  }));
}
