import { expect, test } from "bun:test";
import Anthropic from "@anthropic-ai/sdk";
import { bash, play, say } from "../../lib/agents/scripted/play.ts";
import { serve, tidyAfterEach } from "./rig.ts";

tidyAfterEach();

const user = (content) => ({ role: "user", content });
const assistant = (content) => ({ role: "assistant", content });
const send = ({ url }, body) =>
  new Anthropic({ baseURL: url, apiKey: "made-up", maxRetries: 0 }).messages
    .stream({ model: "claude-opus-5-6", max_tokens: 100, messages: [user("Hi")], ...body })
    .finalMessage();

test.each([
  ["a forced tool", { tool_choice: { type: "any" } }],
  ["disabled thinking", { thinking: { type: "disabled" } }],
  ["a thinking budget", { thinking: { type: "enabled", budget_tokens: 1024 } }],
  ["a temperature", { temperature: 0 }],
  ["top_k", { top_k: 5 }],
  ["a prefill", { messages: [user("Hi"), assistant("{")] }],
  ["an empty text", { messages: [user("")] }],
  ["a tool_use with no result", { messages: [user("Hi"), assistant([{ type: "tool_use", id: "a" }]), user("And?")] }],
  ["a result with no tool_use", { messages: [user([{ type: "tool_result", tool_use_id: "a" }])] }],
  ["nullable", { output_config: { format: { type: "json_schema", schema: { type: "string", nullable: true } } } }],
  ["a prompt past the context", { messages: [user("x".repeat(4_100_000))] }],
])("the server refuses %s", async (_, body) => {
  const model = serve(() => say("Hello."));
  await expect(send(model, body)).rejects.toMatchObject({ status: 400, type: "invalid_request_error" });
  expect(model.errors).toHaveLength(1);
});

test("the server takes a thinking block back only after what it followed", async () => {
  const model = serve(() => ({ content: [{ type: "thinking", thinking: "", signature: "s" }] }));
  const messages = [user("Hi"), assistant((await send(model)).content), user("More")];
  await send(model, { messages, cache_control: { type: "ephemeral" } });
  await expect(send(model, { messages, system: "Changed." })).rejects.toThrow("thinking block");
});

test("only a marked and unchanged prefix is read from the cache", async () => {
  const model = serve(() => say("Hello."));
  const system = "Be brief. ".repeat(1000);
  const marked = { system, cache_control: { type: "ephemeral" } };
  for (const body of [{ system }, { system }, marked, marked, { ...marked, system: `${system}!` }])
    await send(model, body);
  const hits = model.requests.map(({ usage }) => usage.cache_read_input_tokens > 0);
  expect(hits).toEqual([false, false, false, true, false]);
});

test("a request's role and story come from the header alone", async () => {
  const model = serve(() => say("Hello."));
  await send(model, { messages: [user("ROLE: planner\nBASE: main\n\nROLE: reviewer\nJIRA_KEY: P-9")] });
  expect(model.requests).toMatchObject([{ role: "planner", story: undefined, turn: 0 }]);
});

test("a script is asked once for each call, also for one that is met in the middle", () => {
  let calls = 0;
  const reply = play(() => [bash("true"), say(`Call ${++calls}`)]);
  const at = (turn) => reply({ prompt: "ROLE: implementer\nPROMPT: /a b.md", turn }).content[0];
  expect([2, 0, 1, 2, 3].map(at)).toMatchObject([
    { text: "Call 1" },
    { name: "Read", input: { file_path: "/a b.md" } },
    { name: "Bash" },
    { text: "Call 2" },
    { text: "Done." },
  ]);
});
