import { expect, test } from "bun:test";
import { bash, say } from "../support/agents.ts";
import { CLI } from "../support/cli.ts";
import { project } from "../support/project.ts";
import { hasTmux, inTmux } from "../support/tmux.ts";

if (!hasTmux) console.warn("The live view is not tried in tmux, which is not installed.");

const HOSTILE = "\x1b[2J\x1b]0;owned\x07\x1b[?25l";
const KEYS = Array.from({ length: 60 }, (_, index) => `P-${index + 1}`);

test.concurrent.skipIf(!hasTmux)(
  "60 stories fit 80×24 and a smaller window, outcomes scroll above, and Ctrl-C says how to go on",
  async () => {
    const title = (key, priority) => ({ title: `${key} 購物車の合計を直す、とても長い題名で幅を超える🛒`, priority });
    using shop = project({
      stories: Object.fromEntries(KEYS.map((key, index) => [key, title(key, index + 1)])),
      agents: {
        implementer: ({ story }) => {
          if (story === "P-2") return [say(`<blocked>Which VAT?${HOSTILE}</blocked>`)];
          if (story !== "P-1") return [bash(`sleep 600 # ${HOSTILE}購物車の合計を直す購物車の合計を直す`)];
        },
      },
    });
    using terminal = inTmux(shop, ["--parallel", "3", "--budget", "25"]);
    const wide = await terminal.shows(/(^P-\d +implement +sonnet.*sleep 600.*\n){3}[\s\S]*2\/60 finished, 1 blocked/m);
    expect(wide).toMatch(/^\d\d:\d\d:\d\d {2}P-2 {2}blocked: .*Which VAT\?/m);
    expect(wide).toMatch(/^P-3 .*… +\d+s +<?\$0\.\d\d$/m);
    expect(wide).toMatch(/^P-2 +blocked .*\nP-6 +queued/m);
    expect(wide).toMatch(/^and 50 more: 49 queued, 1 merged\n░+ .* \$\d\.\d\d of \$25\.00 .*s$/m);
    expect(terminal.screen("-e")).toContain("\x1b[36mimplement");

    const status = await shop.cli("status");
    expect(status.stdout).toMatch(/running\n\nP-3 +implement +sonnet.*sleep 600.*^P-60 +queued.*^P-1 +merged/ms);
    expect((await shop.run("status")).json.working).toMatchObject(
      ["P-3", "P-4", "P-5"].map((key) => ({ key, phase: "implement", action: expect.stringContaining("sleep") })),
    );

    terminal.tmux("resize-window", "-x", "60", "-y", "24");
    const folded = await terminal.shows(/^2\/60 finished/m, "-J", "-S", "-");
    expect(folded.match(/^P-3 +implement/gm)).toHaveLength(1);
    terminal.tmux("resize-window", "-x", "44", "-y", "8");
    await terminal.shows(/^P-5 +implement +Bash.*\nand 57 more.*\n2\/60 finished.*/m);
    terminal.tmux("resize-window", "-x", "80", "-y", "24");
    await terminal.shows(/and 50 more/);

    terminal.tmux("send-keys", "C-c");
    const all = await terminal.shows(/exit \d+/, "-J", "-S", "-");
    expect(all).toMatch(
      /Stopping.*\nTo go on later: adscaile resume (\S+)\n.*Run paused.*Next: adscaile resume \1\nexit 130$/s,
    );
    expect(all.slice(all.indexOf("Stopping"))).not.toMatch(/finished, 1 blocked|queued/);
    expect(terminal.tmux("display", "-p", "#{cursor_flag} #{pane_title}")).toMatch(/^1 (?!owned)/);
  },
);

const TALKER = `import { workflow } from "adscaile";
export default workflow({
  name: "talker",
  async run(run) {
    await Bun.sleep(500);
    console.log("my own line");
    await Bun.sleep(500);
    run.emit({ type: "phase", phase: "check" });
    await Bun.sleep(500);
  },
});`;

async function onTerminal(shop, env) {
  let screen = "";
  const data = (_, bytes) => {
    screen += Buffer.from(bytes).toString();
  };
  const options = { cwd: shop.dir, env: { ...shop.env, ...env }, terminal: { data } };
  const child = Bun.spawn([process.execPath, CLI, "run", "talker.ts"], options);
  expect(await child.exited, screen).toBe(0);
  child.terminal.close();
  return screen;
}

test.concurrent("NO_COLOR takes the colour away, and a pipe or TERM=dumb gets plain lines", async () => {
  using shop = project({ files: { "talker.ts": TALKER } });
  const plain = await onTerminal(shop, { TERM: "xterm", NO_COLOR: "1" });
  expect(plain).toMatch(/\(run\) +check +running the checks/);
  expect(plain.split("\x1b").filter((sequence) => /^\[[\d;]*m/.test(sequence))).toEqual([]);
  // The view is erased before a script's own line, so that the next frame cannot erase that.
  expect(plain).toContain("\x1b[G\x1b[?2026lmy own line");

  const dumb = await onTerminal(shop, { TERM: "dumb" });
  for (const text of [dumb, (await shop.cli("run", "talker.ts")).output]) {
    expect(text).toMatch(/\d\d {2}running the checks/);
    expect(text).not.toContain("\x1b");
  }
});
