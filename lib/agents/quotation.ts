import MarkdownIt from "markdown-it";

/** Where a tag stands in an answer. */
export interface Span {
  start: number;
  end: number;
}

interface Placement {
  inCode: boolean;
  /** Nothing but the end of a code block follows it. */
  isLast: boolean;
  /** Its line is indented like a code block. */
  isIndented: boolean;
  /** A sentence goes on after it. */
  inSentence: boolean;
  /** Prose leads up to it as another's words, or may take it back. */
  isDoubtful: boolean;
}

/** Agents indent freely, so indentation does not make a code block. */
const markdown = new MarkdownIt().disable("code");
/** A character for private use. Between two of them, a tag's number stands for it while the answer is parsed. */
const MARK = "\ue000";
/** If this much of the text before a tag is in a source too, the agent is copying the source. */
const CONTEXT = 20;
/** How an agent leads up to a block that holds its own answer, as opposed to "The log has:". */
const OWN_WORDS = /\b(my|I|here|verdict|review|answer|result|conclusion|assessment|decision|output)\b/i;
const CITING_WORDS =
  /\b(holds|has|says|contains|includes|prints|shows|reads)( (this|these|the following)( \w+){0,2})?$/i;
/** Before the tag, such words are often about the code or an earlier review, so only a whole sentence counts. */
const REFUSAL = /(^|[.!] )\W*(I )?(do not|don['’]t|cannot|can['’]t) (merge|approve|land)( this| it)?\W*?([.!]|$)/im;
const RETRACTION =
  /(?<!\bdid ?)(\bnot|n['’]t|\bcannot) (be )?(merged?|approved?|land)\b(?! (the|these|those|them|both|an?|its|their|any)\b)|\bI (retract|withdraw|take (it|that|this) back)|on second thought/i;
const LEAD = 300;
const CLOSING_REMARK =
  /^[\s`~]*((that['’]s|that is) (all|it)|(all )?done|thanks|thank you|(good|great|nice) (job|work)|(let me know|hope) [^.!\n]*)[.!\s]*$/i;

/**
 * The tags that an agent says itself, and does not quote: not in quotation marks, a block quote, a diff, a comment or
 * code, and not copied from the `sources`. Some agents put their whole answer in code, so a tag that is set apart there
 * counts if no other does.
 */
export function ownTags<T extends Span>(answer: string, tags: T[], sources: string[]): (T & Placement)[] {
  if (tags.length === 0) return [];
  const code = codeIn(answer, tags);
  const own = tags.flatMap((tag, index) => {
    const [before, text, after] = [answer.slice(0, tag.start), answer.slice(tag.start, tag.end), answer.slice(tag.end)];
    const lineStart = before.slice(before.lastIndexOf("\n") + 1);
    const isAlone = /^[\s`]*$/.test(lineStart) && /^[ \t`]*(\r?\n|$)/.test(after);
    const isLast = /^[\s`~]*$/.test(after);
    const isIn = (blocks: string): boolean => blocks.includes(`${MARK}${index}${MARK}`);
    const inCode = isIn(code.fences) || isIn(code.spans);
    const isShown = (words: string): boolean => sources.some((source) => source.includes(words));

    if (/^\s*([-*+]\s+)?>|^[-+]$/.test(lineStart) || (/<!--\s*$/.test(lineStart) && /^\s*-->/.test(after))) return [];
    if (/["“„«'‘]/.test(lineStart) && /^[.,]?["”“»'’](?!\w)/.test(after)) return [];
    if (inCode && !isAlone && !(isLast && isIn(code.fences))) return [];
    // The agent's own verdict may happen to be spelled like one in the ticket, but then it ends the answer.
    const isCopy = before.trim() !== "" && (inCode || isShown(before.slice(-CONTEXT) + text));
    if (isShown(text) && (!isAlone || !isLast || isCopy)) return [];

    const isIndented = /^( {4}|\t)/.test(lineStart);
    const endsLine = /^[^\p{L}\n]*(\n|$)/u.test(after);
    const beginsSentence = /(^|[.!?])[^\p{L}]*$/u.test(lineStart.slice(-CONTEXT));
    const inSentence = !endsLine && (!beginsSentence || /^[ \t,]*\p{Ll}/u.test(after));
    const hasMore = /\p{L}/u.test(after) && !CLOSING_REMARK.test(after);
    const lead = before.slice(-LEAD).match(/([^\n]*):[\s`~]*\w*\s*$/)?.[1] ?? "my";
    const isSetOff = inCode || isIndented || /^\s*[-*+]\s+$/.test(lineStart);
    const isCited =
      CITING_WORDS.test(lead) || REFUSAL.test(before.slice(-LEAD)) || ((inCode || isIndented) && !OWN_WORDS.test(lead));
    const isTakenBack = RETRACTION.test(after) || (hasMore && (isSetOff || !endsLine || !beginsSentence));
    const isDoubtful = isCited || isTakenBack;
    return { ...tag, inCode, isLast, isIndented, inSentence, isDoubtful };
  });
  return own.every(({ inCode }) => inCode) ? own : own.filter(({ inCode }) => !inCode);
}

/** The answer's code, with marks in place of the tags, whose own backticks must not count. */
function codeIn(answer: string, tags: Span[]): { fences: string; spans: string } {
  const marked = tags.map(({ start }, index) => `${answer.slice(tags[index - 1]?.end, start)}${MARK}${index}${MARK}`);
  const tokens = markdown
    .parse(marked.join("") + answer.slice(tags.at(-1)?.end), {})
    .flatMap((token) => token.children ?? token);
  const contentOf = (kind: string): string =>
    tokens.flatMap(({ type, content }) => (type === kind ? content : [])).join();
  return { fences: contentOf("fence"), spans: contentOf("code_inline") };
}
