import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./support/cli.ts";

/** As in docs/architecture.md. Each may import those after it. */
const LAYERS =
  "testing index.ts cli ui remote recipes phases agents trackers forges run workspace errors.ts text.ts".split(" ");

const layerOf = (path) => LAYERS.indexOf(path.split("/")[1]);

/** Every import of the files in a folder, those of types and the lazy ones too. */
function* importsIn(folder) {
  for (const name of new Bun.Glob("**/*.ts").scanSync(join(ROOT, folder))) {
    const file = join(folder, name);
    const source = readFileSync(join(ROOT, file), "utf8");
    for (const [, target] of source.matchAll(/(?:^(?:import|export|\})[^\n]* from |\bimport\(|^import )"([^"]+)"/gm)) {
      yield { file, target: target.startsWith(".") ? join(dirname(file), target) : target };
    }
  }
}

test("imports point down the layers", () => {
  const inside = [...importsIn("lib")].filter(({ target }) => target.startsWith("lib/"));
  // A user's script is given the public API by the command that loads it.
  const isServed = ({ file, target }) => file === "lib/cli/catalog.ts" && target === "lib/index.ts";
  const isWrong = ({ file, target }) => layerOf(file) < 0 || layerOf(target) < layerOf(file);

  expect(inside.length).toBeGreaterThan(500);
  expect(inside.filter((one) => isWrong(one) && !isServed(one))).toEqual([]);
});

test("a workflow imports the public API and nothing else", () => {
  expect(new Set([...importsIn("scripts")].map(({ target }) => target))).toEqual(new Set(["adscaile"]));
});

test("only lib/remote knows Temporal's packages", () => {
  const users = [...importsIn("lib")].filter(({ target }) => target.startsWith("@temporalio/"));
  expect(new Set(users.map(({ file }) => dirname(file)))).toEqual(new Set(["lib/remote"]));
});
