import { bash, play, say, write } from "../../lib/agents/scripted/play.ts";
import { startScriptedModel } from "../../lib/agents/scripted/server.ts";

export { bash, say, tool, write } from "../../lib/agents/scripted/play.ts";

const tagged = (tag, value) => [say(`<${tag}>${JSON.stringify(value)}</${tag}>`)];

/** A plan of keys, or of `{ key, after, files }`. */
export const plans = (...stories) =>
  tagged("plan", { stories: stories.map((story) => (typeof story === "string" ? { key: story } : story)) });

export const approves = (...findings) => tagged("review", { verdict: "approve", findings });

export const rejects = (summary) => tagged("review", { verdict: "changes", findings: [{ severity: "high", summary }] });

/** An API error that the SDK does not retry. */
export const fails = (message) => [{ status: 400, error: { type: "invalid_request_error", message } }];

export const commits = (files) => [
  ...Object.entries(files).map(([path, text]) => write(path, text)),
  bash("git add --all && git commit --message 'Do the work'"),
  say("Done."),
];

/** The stories that a planner's call offers. */
export function offered({ message }) {
  const section = message.match(/^## Stories\n(`+)text\n(.*?)\n\1$/ms)?.[2] ?? "";
  return (section.match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
}

/** A script that holds each call until `count` are under way, and then lets them do the usual. */
export function gate(count) {
  const { promise, resolve } = Promise.withResolvers();
  let arrived = 0;
  return () => {
    if (++arrived >= count) resolve();
    return promise;
  };
}

const USUAL = {
  planner: (call) => plans(...offered(call).map(({ key }) => key)),
  implementer: ({ story = "task", nth }) => commits({ [`${story}.txt`]: `${story}, call ${nth}\n` }),
  reviewer: () => approves(),
  setup: () => [say("I found nothing to repair.")],
  merger: () => [say("I changed nothing.")],
  blocker: () => [say("This story needs a person.")],
};

/**
 * Serves a script for each role to the real SDK. A script gets the call, `{ role, story, nth, model, message }`,
 * and gives the agent's replies, one a turn. It may be async. Where it gives no list, the role does the usual.
 * `nth` counts from 1 for each role and story, across runs. A call's `results` fill with what its tools returned,
 * starting with the prompt file that it read.
 */
export function scriptAgents(scripts) {
  const made = [];
  const underWay = new Map();
  const calls = (role, story) =>
    made.filter((call) => (role ?? call.role) === call.role && (story ?? call.story) === call.story);

  async function begin({ role, story, model, prompt }) {
    const nth = made.filter((call) => call.role === role && call.story === story).length + 1;
    const name = prompt.match(/^PROMPT: .*\/(.*)-prompt\.md$/m)?.[1];
    const call = { role, story, nth, model, prompt: name, message: prompt, results: [] };
    made.push(call);
    const scripted = await scripts[role]?.(call);
    const replies = Array.isArray(scripted) ? scripted : USUAL[role](call);
    return { call, reply: play(() => replies) };
  }

  const server = startScriptedModel(async (request) => {
    // A resumed run takes up a conversation in its middle, and that is still the same call.
    if (request.turn === 0) underWay.set(request.prompt, await begin(request));
    const { call, reply } = underWay.get(request.prompt);
    call.results.push(...request.results.map(({ text }) => text));
    return reply(request);
  });
  return { ...server, calls };
}
