import { expect, test } from "bun:test";
import { z } from "zod";
import { readBlocked, readTag } from "../../lib/agents/tags.ts";

const schema = z.object({ verdict: z.enum(["approve", "changes"]), note: z.string().optional() });
const read = (answer) => readTag(answer, { tag: "review", shape: '{"verdict":"approve|changes"}', schema });
const APPROVE = '<review>{"verdict":"approve"}</review>';

test.each([
  ["among prose", 'I looked.\n<review>{"verdict":"changes"}</review>\nThat is all.'],
  ["with a fence and CRLF inside", '<review>\r\n```json\r\n{"verdict":"changes"}\r\n```\r\n</review>'],
  ["after an earlier one", `${APPROVE} On second thought: <review>{"verdict":"changes"}</review>`],
  ["after a mention", 'My <review> follows. <review>{"verdict":"changes"}</review>'],
  ["that mentions itself", '<review>{"verdict":"changes","note":"escape <review> and </review>"}</review>'],
  ["that quotes an approval", `<review>${JSON.stringify({ verdict: "changes", note: APPROVE })}</review>`],
])("the last tag counts: one %s", (_, answer) => {
  expect(read(answer)).toMatchObject({ kind: "read", value: { verdict: "changes" } });
});

test.each([
  ["Looks good to me.", "there is no <review>"],
  ["<review></review>", "valid JSON"],
  ['<review>{"verdict":"approve|changes"}</review>', "wrong shape"],
  [`${APPROVE} <review>{"verdict":"chan`, "not closed"],
  [`${APPROVE} <review>{verdict: changes}</review>`, "valid JSON"],
  [`${APPROVE} <review>{"verdict":"no"}</review>`, "wrong shape"],
])("%s is no verdict, and the error says why", (answer, why) => {
  expect(read(answer)).toEqual({ kind: "malformed", error: expect.stringContaining(why) });
});

test.each([
  ["<blocked>old</blocked> <blocked>\n Which currency? \n</blocked>", "Which currency?"],
  ["<blocked></blocked>", "it gave no reason"],
  ["I need no <blocked> tag.", undefined],
  ["Done.", undefined],
])("the reason for giving up in %j is %j", (answer, reason) => {
  expect(readBlocked(answer)).toBe(reason);
});
