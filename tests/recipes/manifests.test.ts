import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { agent, bare, manifest, ran, resource, withFlow } from "./manifests.fixture.ts";

const note = (id, more = {}) => ({ id, command: "echo {phase} {cycle} {rel_path} >> ~/log; echo {}", ...more });

test.concurrent("items go through their steps in order, max_parallel at once, and are committed once", async () => {
  // a and b each wait for the other, so they end only if they run at once.
  const meet = "echo in {rel_path} >> ~/log; until [ $(grep -c ^in ~/log) -ge 2 ]; do sleep 0.05; done";
  const steps = [
    { id: "first", scope: "item", command: `${meet}; echo {rel_path}`, timeout_secs: 60 },
    { id: "off", enabled: false, builtin: "self_restart" },
    { id: "second", scope: "item", command: "echo {first_output} >> {rel_path}; echo out {rel_path} >> ~/log" },
  ];
  using shop = withFlow({ steps, max_parallel: 2 });
  const result = await shop.run("run", "flow.yaml");

  expect(result.code, result.output).toBe(0);
  expect(
    shop
      .log()
      .map((line) => line.split(" ")[0])
      .slice(0, 3),
  ).toEqual(["in", "in", "out"]);
  expect(ran(result)).toHaveLength(6);
  const { branch } = result.json.stories[0];
  expect(shop.git("show", `${branch}:qa/deep/c d.md`)).toBe("Cqa/deep/c d.md");
  expect(shop.git("rev-list", "--count", `main..${branch}`)).toBe("1");
});

test.concurrent("prehooks and convergence see captures as int and double, and a step may run once only", async () => {
  const captures = [
    { var: "count", source: "stdout", json_path: "$.counts[0]" },
    { var: "score", source: "stdout", json_path: "$.score" },
  ];
  const steps = [
    note("start", { repeatable: false }),
    { id: "measure", command: `echo '{"counts": [{cycle}], "score": 0.{cycle}}'`, behavior: { captures } },
    note("middle", { repeatable: false }),
    note("even", { prehook: { when: "count % 2 == 0 && score > 0 && qa_exit_code == null" } }),
  ];
  const loop = { mode: "infinite", stop_when_no_unresolved: false, convergence_expr: [{ when: "score >= 0.3" }] };
  using shop = withFlow({ steps, loop });
  const result = await shop.run("run", "flow.yaml");
  expect(result.code, result.output).toBe(0);
  expect(ran(result)).toEqual(["start", "measure", "middle", "measure", "even", "measure"]);
  expect(shop.log().at(-1)).toBe("even 2 .");
});

test.concurrent("a failure is an open ticket until a fix passes, and a guard then ends a fixed loop", async () => {
  const steps = [
    { id: "guard", type: "loop_guard" },
    { id: "qa", command: "echo {}; test {rel_path} != qa/b.md", repeatable: false },
    note("fix", { prehook: { when: "active_ticket_count > 0 && qa_failed && qa_exit_code == 1 && cycle > 1" } }),
  ];
  using shop = withFlow({ steps, loop: { mode: "fixed", max_cycles: 9 } });
  const result = await shop.run("run", "flow.yaml");
  expect(result.code, result.output).toBe(0);
  expect(shop.log()).toEqual(["fix 2 qa/b.md"]);
  expect(result.stderr).toContain("The loop ends after cycle 2: its guard says so");
});

test.concurrent("a failed step does not stop the run, and fails it at the end", async () => {
  const steps = [
    { id: "slow", command: "sleep 60", timeout_secs: 1 },
    { id: "run_qa", command: "echo no JSON" },
    { id: "ask", command: "echo 'Error: quota exceeded'", behavior: { on_failure: { action: "early_return" } } },
    note("never"),
  ];
  using shop = withFlow({ steps });
  const result = await shop.run("run", "flow.yaml");
  expect([result.code, result.json.status]).toEqual([1, "failed"]);
  expect(ran(result)).toEqual(["slow", "run_qa", "ask"]);
  expect(result.stderr).toMatch(/Unresolved: "slow" timed out.*"run_qa" did not print one JSON.*"ask" was refused/);
  expect(result.stderr).toMatch(/Next: adscaile run \S+flow.yaml --workflow flow --name/);
  expect(await Bun.file(result.stderr.match(/transcript is (.*)/)[1]).text()).toContain("timed out after 1s");
});

test.concurrent("the safety limits end a loop that keeps failing", async () => {
  const steps = [{ id: "qa", command: "echo {cycle} >> ~/log; false" }];
  const safety = { max_consecutive_failures: 2, max_item_step_failures: 1 };
  using shop = withFlow({ steps, loop: { mode: "infinite" }, safety });
  const result = await shop.run("run", "flow.yaml");
  expect(result.code).toBe(1);
  expect(shop.log()).toEqual(["1", "1", "1"]);
  expect(result.stderr).toContain("2 cycles in a row have ended with a failure");
});

test.concurrent("an infinite loop is bounded, and --max-iterations sets its bound", async () => {
  using shop = withFlow({ steps: [{ id: "init_once" }], loop: { mode: "infinite", enabled: false } });
  const open = await shop.run("run", "flow.yaml");
  expect([open.code, open.stderr]).toEqual([1, expect.stringContaining("has not ended after 25 cycles")]);
  const bounded = await shop.run("run", "flow.yaml", "--max-iterations", "2");
  expect([bounded.code, bounded.stderr]).toEqual([0, expect.stringContaining("ends after cycle 2")]);
});

test.concurrent("fast cycles pause the run if it asks for that, and a resume repeats nothing", async () => {
  const safety = { min_cycle_interval_secs: 3600 };
  using shop = withFlow({ steps: [note("tick")], loop: { mode: "fixed", max_cycles: 4 }, safety });
  expect((await shop.run("run", "flow.yaml")).code).toBe(3);
  expect((await shop.run("resume")).code).toBe(0);
  expect(shop.log()).toEqual(["tick 1 .", "tick 2 .", "tick 3 .", "tick 4 ."]);
});

test.concurrent("a run that is killed among its items goes on with the one that was cut off", async () => {
  const wait = "if [ {rel_path} = qa/b.md ] && [ ! -e ~/cut ]; then touch ~/cut; sleep 60; fi";
  using shop = withFlow({
    steps: [{ id: "each", scope: "item", command: `${wait}; echo {rel_path} | tee -a done >> ~/log` }],
  });
  const { child, ended } = shop.start("run", "flow.yaml");
  while (!shop.has("../home/cut") && child.exitCode === null) await Bun.sleep(50);
  child.kill("SIGKILL");
  await ended;
  const result = await shop.run("resume");
  expect(shop.log()).toEqual(["qa/a.md", "qa/b.md", "qa/deep/c d.md"]);
  expect(shop.git("show", `${result.json.stories[0].branch}:done`).split("\n")).toEqual(shop.log());
});

test.concurrent("--workflow picks one of several, and root_path cannot lead out of the worktree", async () => {
  const flow = (root_path) =>
    manifest(
      resource("Workspace", "default", { root_path, qa_targets: ["missing"] }),
      resource("Workflow", "one", {
        steps: [{ id: "here", command: "echo {workflow} {workspace} {project} > made.txt" }],
      }),
      resource("Workflow", "two", { steps: [note("qa")] }),
    );
  using shop = bare({ "sub/keep": "", "in.yaml": flow("sub"), "out.yaml": flow("link") });
  symlinkSync(shop.outside, join(shop.dir, "link"));
  shop.commit();
  expect((await shop.cli("run", "in.yaml")).stderr).toContain("--workflow: one, two");
  expect((await shop.cli("run", "in.yaml", "--workflow", "two")).stderr).toMatch(/no folder \S+sub\/missing/);
  const inside = await shop.run("run", "in.yaml", "--workflow", "one");
  expect(shop.git("show", `${inside.json.stories[0].branch}:sub/made.txt`)).toBe("one default shop");
  expect((await shop.run("run", "out.yaml", "--workflow", "one")).stderr).toContain("no folder inside the worktree");
  expect(shop.has("../made.txt")).toBe(false);
});

test.concurrent("validate names every problem at its line, however the file was saved", async () => {
  const steps = [
    { id: "a", type: "plan", template: "nowhere", repeatible: false, prehook: { when: "cycel > 1" } },
    { id: "b", type: "plan", scope: "items", prehook: { when: "cycle >" }, store_inputs: [{ key: "k" }] },
    { id: "c", required_capability: "paint", prehook: { when: "cycle + 1" } },
    { id: "self_test" },
  ];
  const safety = { auto_rollback: true, checkpoint_strategy: "git_tag", binary_snapshot: true };
  const text = manifest(
    resource("Workspace", "default", { root_path: "sub/../.." }),
    agent("plan", "echo $(( {goal} ))", { env: [{ fromRef: "secrets" }] }),
    resource("Trigger", "nightly", {}),
    resource("ExecutionProfile", "strict", {}),
    resource("Workflow", "flow", { steps, safety, loop: { mode: "fixed" }, finalize: { rules: [{ id: "r" }] } }),
  );
  using shop = bare({ "flow.yaml": `\uFEFF${text.replaceAll("\n", "\r\n")}` });
  const { code, json } = await shop.run("validate", "flow.yaml");
  const found = json.problems.map(({ line, severity, message }) => [
    text.split("\n")[line - 1].trim(),
    severity,
    message,
  ]);

  expect(code).toBe(2);
  expect(found).toEqual(
    [
      ["root_path: sub/../..", "must stay inside"],
      ["command: echo $(( {goal} ))", "{goal} stands in arithmetic"],
      ["- fromRef: secrets", "there are no stores"],
      ["kind: Trigger", "Trigger is ignored", "warning"],
      ["kind: ExecutionProfile", "is not supported"],
      ["template: nowhere", "no StepTemplate"],
      ["repeatible: false", "repeatable"],
      ["when: cycel > 1", "Unknown variable: cycel"],
      ["scope: items", '"task"|"item"'],
      ["when: cycle >", "Unexpected token"],
      ["store_inputs:", "there are no stores"],
      ["required_capability: paint", 'no agent has the capability "paint"'],
      ["when: cycle + 1", "not true or false"],
      ["- id: self_test", "builtin self_test is not supported"],
      ["auto_rollback: true", "nothing is rolled back"],
      ["checkpoint_strategy: git_tag", "nothing is rolled back"],
      ["binary_snapshot: true", "not supported"],
      ["loop:", "max_cycles is missing"],
      ["rules:", "finalize rules"],
    ].map(([line, words, severity = "error"]) => [line, severity, expect.stringContaining(words)]),
  );
});

test.concurrent.each(['{"should_stop": true}', '{"continue": false}'])(
  "a guard that prints %s ends the loop",
  async (json) => {
    const steps = [note("work"), { id: "guard", is_guard: true, command: `echo '${json}'` }];
    using shop = withFlow({ steps, loop: { mode: "fixed", max_cycles: 3, stop_when_no_unresolved: false } });
    expect((await shop.run("run", "flow.yaml")).code).toBe(0);
    expect(shop.log()).toHaveLength(1);
  },
);
