import MarkdownIt from "markdown-it";
import { bare } from "./words.ts";

const blocks = new MarkdownIt("commonmark").disable(["inline", "text_join"]);

export interface Outline {
  heading?: string;
  /** The open boxes under a "Tasks" heading and its subheadings. */
  subtasks: string[];
}

export function outline(markdown: string): Outline {
  const found: Outline = { subtasks: [] };
  const tokens = blocks.parse(markdown, {});
  let tasksLevel: string | undefined;
  for (const [at, { type, content }] of tokens.entries()) {
    const opener = tokens[at - 1];
    if (type !== "inline" || opener === undefined) continue;
    if (opener.type === "heading_open") {
      if (opener.level > 0 || (tasksLevel !== undefined && opener.tag > tasksLevel)) continue;
      tasksLevel = /^(sub)?tasks?$/.test(bare(content).replace(/[*:]/g, "")) ? opener.tag : undefined;
      if (tasksLevel === undefined && content !== "") found.heading ??= content.replace(/\s+/g, " ");
    } else if (tasksLevel !== undefined && tokens[at - 2]?.type === "list_item_open") {
      const task = content.match(/^\[\s*\](?!\()\s*(\S.*)/s)?.[1];
      if (task !== undefined) found.subtasks.push(task.replace(/\s+/g, " "));
    }
  }
  return found;
}
