export function freePort() {
  const probe = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = probe;
  probe.stop(true);
  return port;
}

/** The test's own time limit ends a wait that is in vain. */
export async function until(condition) {
  while (!(await condition())) await Bun.sleep(100);
}
