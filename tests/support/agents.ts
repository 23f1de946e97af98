export { bash, say, tool, write } from "../../lib/agents/scripted/play.ts";
export { answers, approves, commits, fails, offered, plans, rejects, scriptAgents } from "../../lib/testing/agents.ts";

/** A script that holds each call until `count` are under way, and then lets them do the usual. */
export function gate(count) {
  const { promise, resolve } = Promise.withResolvers();
  let arrived = 0;
  return () => {
    if (++arrived >= count) resolve();
    return promise;
  };
}
