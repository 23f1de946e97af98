// Run with a small disk as TMPDIR: `full-disk.ts NOTES STRIDE` fills it at every STRIDE-th point of a night, frees it
// and resumes. It prints what came of each night. NOTES is a folder on another disk.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { faultyProject, hasRun, runUntil, traceOf } from "./night.ts";
import { brokenPromises } from "./promises.ts";

const [notes, stride] = [Bun.argv[2], Number(Bun.argv[3])];

for (let nth = stride; ; nth += stride) {
  using shop = faultyProject({ "P-1": {} });
  shop.env.HOME = mkdtempSync(join(notes, "home-"));
  const fill = join(shop.outside, "filler");
  const full = await runUntil(shop, { nth, fill }, []);
  const point = traceOf(shop).find(({ killed }) => killed)?.point;
  if (point === undefined) break;

  rmSync(fill);
  const freed = await runUntil(shop, {}, hasRun(shop) ? ["resume"] : []);
  const broken = brokenPromises(shop, ["P-1"], freed);
  console.log(JSON.stringify({ point, code: full.code, said: full.output, status: shop.status("P-1"), broken }));
}
