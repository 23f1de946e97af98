import { expect, test } from "bun:test";
import { anthropic } from "../../../lib/agents/anthropic/index.ts";
import { bash, say } from "../../../lib/agents/scripted/play.ts";
import { Interrupted, Paused, UsageError } from "../../../lib/errors.ts";
import { apiError, newCall, scripted, serve, setEnv, tidyAfterEach } from "../rig.ts";

tidyAfterEach();

const HOUR = 3_600_000;
const after = (seconds) => ({ headers: { "retry-after": String(seconds) } });
const code = (error_code) => ({ details: { error_code } });
const usageLimit = (time) => {
  const [day, clock] = new Date(time).toISOString().slice(0, 16).split("T");
  const message = `You have reached your specified API usage limits. You will regain access on ${day} at ${clock} UTC.`;
  return apiError(400, "invalid_request_error", message);
};

test.each([
  ["a 408", apiError(408, "timeout_error", "Too slow")],
  ["a 409", apiError(409, "conflict_error", "Busy")],
  ["a 429 with no time", apiError(429, "rate_limit_error", "Slow down")],
  ["a 500", apiError(500, "api_error", "Oops")],
  ["a 529", apiError(529, "overloaded_error", "Overloaded")],
  ["an error in mid-stream", { ...bash("true"), interrupt: { type: "overloaded_error", message: "Overloaded" } }],
  ["a stream that ends early", { ...bash("true"), interrupt: "cut" }],
  ["a stream that stalls", { ...bash("true"), interrupt: "stall" }],
])("%s is tried again, and runs no tool", async (_, trouble) => {
  const { run, seen, model } = scripted([trouble, say("Back.")], { settings: { idleTimeout: 500 } });
  expect(await run()).toEqual({ kind: "answered", text: "Back." });
  expect(seen.events.map(({ type }) => type)).toEqual(["tool", "warning"]);
  expect(seen.charges).toHaveLength("status" in trouble ? 2 : 3);
  expect(model.requests).toHaveLength(3);
});

test("a dropped connection is waited out", async () => {
  const lost = serve(() => {
    lost.stop();
    serve(() => say("Back."));
    return say("Never sent.");
  });
  expect(await anthropic.call(newCall().call)).toEqual({ kind: "answered", text: "Back." });
});

test("retry-after holds the whole run, and the wait does not count towards the timeout", async () => {
  const limited = apiError(429, "rate_limit_error", "Slow down", after(2));
  const { run, seen } = scripted([limited, say("Back.")], { settings: { timeout: 1500 } });
  const start = Date.now();
  expect(await run()).toEqual({ kind: "answered", text: "Back." });
  expect(seen.holds).toHaveLength(1);
  expect(seen.holds[0]).toBeGreaterThanOrEqual(start + 2000);
});

test("a usage limit holds the run until the reset that it names", async () => {
  const reset = Math.ceil(Date.now() / HOUR + 1) * HOUR;
  const holds = [];
  const { run } = scripted([usageLimit(reset), say("Back.")], { hold: (time) => holds.push(time) });
  expect(await run()).toEqual({ kind: "answered", text: "Back." });
  expect(holds).toEqual([reset]);
});

test("an API that stays down pauses the run in the end, and fails no story", async () => {
  await expect(scripted([apiError(529, "overloaded_error", "Overloaded", after(0))]).run()).rejects.toBeInstanceOf(
    Paused,
  );
});

test("a stop ends a backoff", async () => {
  const { run, stop } = scripted([apiError(500, "api_error", "Oops")]);
  await expect(
    run({ emit: ({ type }) => type === "warning" && stop.abort(new Interrupted("Ctrl-C")) }),
  ).rejects.toBeInstanceOf(Interrupted);
});

test.each([
  ["a spend cap", apiError(429, "rate_limit_error", "Cap", code("enforced_spend_limit_reached")), Paused, "Console"],
  [
    "a contract's cap",
    apiError(429, "rate_limit_error", "Cap", code("contract_spend_limit_reached")),
    Paused,
    "Console",
  ],
  ["a 402", apiError(402, "billing_error", "Pay"), Paused, "Console"],
  ["no credit", apiError(400, "invalid_request_error", "Your credit balance is too low"), Paused, "Console"],
  ["a limit that lasts for days", usageLimit(Date.now() + 72 * HOUR), Paused, "Resume after"],
  ["a limit whose reset is past", usageLimit(Date.now() - HOUR), Paused, "Console"],
  ["a 401", apiError(401, "authentication_error", "invalid x-api-key"), Paused, "ANTHROPIC_API_KEY"],
  ["a 403", apiError(403, "permission_error", "No"), Paused, "ANTHROPIC_API_KEY"],
  [
    "a billing error in mid-stream",
    { content: [], interrupt: { type: "billing_error", message: "Pay" } },
    Paused,
    "Console",
  ],
  ["a 404", apiError(404, "not_found_error", "model: x"), UsageError, "--model implementer="],
  ["missing retention", apiError(400, "invalid_request_error", "Needs data retention"), UsageError, "claude-opus-5-5"],
])("%s is everyone's trouble: it is not tried again, and the fix is named", async (_, trouble, kind, fix) => {
  const { run, model } = scripted([trouble]);
  const error = await run().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(kind);
  expect(error.message).toContain(fix);
  expect(model.requests).toHaveLength(2);
});

test.each([400, 413])("any other %d fails this call alone", async (status) => {
  const { run, model } = scripted([apiError(status, "invalid_request_error", "Not like that")]);
  expect(await run()).toEqual({ kind: "failed", reason: `the API answered ${status}: Not like that.` });
  expect(model.requests).toHaveLength(2);
});

test.each([
  ["ANTHROPIC_API_KEY", ""],
  ["ANTHROPIC_API_KEY", "two\nlines"],
  ["ANTHROPIC_BASE_URL", "not a url"],
])("%s=%j is refused before any request", async (name, value) => {
  const { run, model } = scripted([]);
  setEnv({ [name]: value });
  await expect(run()).rejects.toThrow(name);
  expect(model.requests).toEqual([]);
});
