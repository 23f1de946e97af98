import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { freePort } from "../waiting.ts";

export const TEMPORAL = Bun.which("temporal");

/** A real Temporal server on loopback. Its database outlives `kill` and `start`. */
export async function startTemporal() {
  const dir = mkdtempSync(join(tmpdir(), "adscaile-temporal-"));
  const port = freePort();
  const address = `127.0.0.1:${port}`;
  const env = { HOME: dir, TEMPORAL_VERSION_CHECK_DISABLED: "1" };
  const cli = (...args) => Bun.$`${TEMPORAL} ${args} --address ${address}`.env(env).quiet().nothrow();
  let server;

  async function start() {
    const where = ["--ip", "127.0.0.1", "--port", `${port}`, "--db-filename", join(dir, "temporal.db")];
    const offline = ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"];
    const argv = [TEMPORAL, "server", "start-dev", "--headless", ...where, ...offline];
    server = Bun.spawn(argv, { env, stdout: "ignore", stderr: "ignore" });
    while ((await cli("task-queue", "describe", "--task-queue", "any")).exitCode !== 0) {
      if (server.exitCode !== null) throw new Error(`Temporal exited with code ${server.exitCode}`);
      await Bun.sleep(200);
    }
  }

  async function kill() {
    server.kill("SIGKILL");
    await server.exited;
  }

  await start();
  return {
    address,
    start,
    kill,
    async stop() {
      await kill();
      rmSync(dir, { recursive: true, force: true });
    },
  };
}

/** The server behind mutual TLS, with certificates made for the occasion. `tls` is the config that reaches it. */
export async function tlsGateway(address) {
  const dir = mkdtempSync(join(tmpdir(), "adscaile-tls-"));
  const issue = (name, ...more) =>
    Bun.$`openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem ${more}`
      .cwd(dir)
      .quiet();
  await issue("ca");
  const extensions = ["subjectAltName=DNS:temporal.test", "basicConstraints=CA:FALSE"].flatMap((one) => [
    "-addext",
    one,
  ]);
  await issue("leaf", "-CA", "ca.pem", "-CAkey", "ca.key", ...extensions);
  const child = Bun.spawn(["node", join(import.meta.dir, "tls-gateway.mjs"), dir, address]);
  const port = new TextDecoder().decode((await child.stdout.getReader().read()).value).trim();
  const [ca, cert, key] = ["ca.pem", "leaf.pem", "leaf.key"].map((name) => join(dir, name));
  return {
    address: `127.0.0.1:${port}`,
    tls: { ca, cert, key, serverName: "temporal.test" },
    calls: () => Bun.JSONL.parse(readFileSync(join(dir, "calls"), "utf8")),
    [Symbol.dispose]() {
      child.kill("SIGKILL");
      rmSync(dir, { recursive: true, force: true });
    },
  };
}
