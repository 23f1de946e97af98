import type { MessageReply, Reply } from "./reply.ts";
import { headerLine, type ModelRequest } from "./request.ts";

export function say(text: string): MessageReply {
  return { content: [{ type: "text", text }] };
}

export function tool(name: string, input: unknown): MessageReply {
  return { content: [{ type: "tool_use", name, input }] };
}

export function write(path: string, text: string): MessageReply {
  return tool("Write", { file_path: path, content: text });
}

export function bash(command: string): MessageReply {
  return tool("Bash", { command });
}

/**
 * An agent that reads its prompt, then gives the script's replies, one a turn, and "Done." after the last.
 * The script is asked once for each agent call. A reply that the client must throw away (an error, a broken
 * stream) is given once, and the next takes its place; the script's last reply is given for as long as it is asked for.
 */
export function play(script: (request: ModelRequest) => Reply[]): (request: ModelRequest) => Reply {
  const calls = new Map<string, { replies: Reply[]; retrying: boolean }>();
  return (request) => {
    const { prompt, turn } = request;
    let call = calls.get(prompt);
    if (call === undefined || (turn === 0 && !call.retrying)) {
      const path = headerLine(prompt, "PROMPT");
      const reading = path === undefined ? [] : [tool("Read", { file_path: path })];
      call = { replies: [...reading, ...script(request)], retrying: false };
      calls.set(prompt, call);
    }
    const reply = call.replies[turn] ?? say("Done.");
    call.retrying = isThrownAway(reply) && turn < call.replies.length - 1;
    if (call.retrying) call.replies.splice(turn, 1);
    return reply;
  };
}

function isThrownAway(reply: Reply): boolean {
  if ("status" in reply || reply.interrupt) return true;
  return reply.stop_reason === "max_tokens" || reply.stop_reason === "schema_enforcement_failed";
}
