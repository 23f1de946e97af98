import { writeFileSync } from "node:fs";
import { join } from "node:path";

export const NO_KEY = { ANTHROPIC_API_KEY: undefined };

/** A script with nothing but one gate. It prints, as scripts do. */
export const GATED = {
  "scripts/workflows/gated.ts": `import { approval, workflow } from "adscaile";
export default workflow({ name: "gated", async run(run) { console.log("noise"); await approval(run, "The idea", "Sell hats."); } });`,
};

/** Does what a dispatch asks, as a host's subagent would, and gives its last message. It commits nothing. */
export function act({ role, story, folder, readOnly, message }) {
  if (!readOnly) writeFileSync(join(folder, `${story}.txt`), `${role}\n`);
  if (role === "reviewer") return '<review>{"verdict":"approve"}</review>';
  if (message.includes("End your answer with <learned>")) return '<learned>{"notes":[]}</learned>';
  if (!message.includes("End your answer with <plan>")) return "Done.";
  const stories = [...message.matchAll(/^\{"key":"(.*?)"/gm)].map(([, key]) => ({ key }));
  return `<plan>${JSON.stringify({ stories })}</plan>`;
}
