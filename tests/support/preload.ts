import { setDefaultTimeout } from "bun:test";

// Tests drive real git and real processes. The limit only catches hangs.
setDefaultTimeout(120_000);
