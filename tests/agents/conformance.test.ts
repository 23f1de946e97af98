import { readFileSync } from "node:fs";
import { join } from "node:path";
import { anthropic } from "../../lib/agents/anthropic/index.ts";
import { command } from "../../lib/agents/command.ts";
import { bash, play, say } from "../../lib/agents/scripted/play.ts";
import { conformance } from "./conformance.ts";
import { apiError, serve, tidyAfterEach } from "./rig.ts";

tidyAfterEach();

conformance("anthropic", anthropic, ({ runs, says, fails }) => {
  const model = serve(play(() => [bash(runs), fails ? apiError(400, "invalid_request_error", says) : say(says)]));
  return { heard: () => model.requests[0].prompt };
});

conformance("command", command, ({ runs, says, fails }) => ({
  settings: { command: ["bash", "-c", `cat > heard; ${runs}; printf %s "$0"; exit ${Number(fails)}`, says] },
  heard: ({ dir }) => readFileSync(join(dir, "heard"), "utf8"),
}));
