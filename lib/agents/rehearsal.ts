import { join } from "node:path";
import type { Backend } from "./backend.ts";

/** The agent of a dry run. It gives the passing answer and, where it may write, leaves something to commit. */
export function rehearsal(text = "Done."): Backend {
  return {
    reads: false,
    async call({ place, readOnly }) {
      if (!readOnly) await Bun.write(join(place.dir, "tests", `${crypto.randomUUID()}.test.txt`), text);
      return { kind: "answered", text };
    },
  };
}
