import { UsageError } from "../../errors.ts";
import { locateRepository } from "../../workspace/location.ts";
import { command } from "../command.ts";
import { report } from "../exit.ts";
import { columns, flag } from "../flags.ts";
import { initClaude } from "../init/claude.ts";

const flags = { claude: flag.toggle("write Claude Code's slash commands, and the MCP server's entry in .mcp.json") };

export default command(flags, async ({ claude, repo = ".", json }) => {
  if (!claude) throw new UsageError("Say what to set up: adscaile init --claude.");
  const files = await initClaude((await locateRepository(repo)).root);
  report(json, { files }, () => columns(files.map(({ path, state }) => [state, path])));
});
