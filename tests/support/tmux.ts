import { join } from "node:path";
import { shellWord } from "../../lib/text.ts";
import { CLI } from "./cli.ts";

export const hasTmux = Bun.which("tmux") !== null;

/** Waits until the function gives something. */
export async function eventually(look, describe = () => "") {
  for (const deadline = Date.now() + 120_000; Date.now() < deadline; await Bun.sleep(50)) {
    const seen = await look();
    if (seen) return seen;
  }
  throw new Error(`It never came to that.\n${describe()}`);
}

/** Runs `adscaile ARGS` in a tmux server of its own, at 80×24. Declare it with `using`. */
export function inTmux(shop, args, env = {}) {
  function tmux(...words) {
    const argv = ["tmux", "-u", "-f", "/dev/null", "-S", join(shop.outside, "tmux"), ...words];
    const { success, stdout, stderr } = Bun.spawnSync(argv, { cwd: shop.dir, env: { ...shop.env, ...env } });
    if (!success) throw new Error(`tmux ${words[0]} failed: ${stderr}`);
    return stdout.toString().trimEnd();
  }
  const line = `trap : INT; ${[process.execPath, CLI, ...args].map(shellWord).join(" ")}; echo "exit $?"; read _`;
  tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", line);
  const screen = (...flags) => tmux("capture-pane", "-p", ...flags);
  const shows = (pattern, ...flags) =>
    eventually(
      () => [screen(...flags)].find((text) => pattern.test(text)),
      () => screen(...flags),
    );
  return { tmux, screen, shows, [Symbol.dispose]: () => tmux("kill-server") };
}
