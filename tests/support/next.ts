import { CLI } from "./cli.ts";

/** Types a command's last `Next:` line into a shell in `cwd`, exactly as it was printed. */
export async function typeNext(shop, { stderr }, cwd = shop.dir) {
  const line = [...stderr.matchAll(/^Next: (.*)$/gm)].at(-1)?.[1];
  if (line === undefined) throw new Error(`There is no Next: line in:\n${stderr}`);
  const script = `adscaile() { '${process.execPath}' '${CLI}' "$@"; }\n${line}`;
  const child = Bun.spawn(["sh", "-c", script], { cwd, env: shop.env, stdin: "ignore", stderr: "pipe" });
  const [code, stdout, printed] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  return { line, code, stdout, stderr: printed };
}
