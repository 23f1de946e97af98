import { expect, test } from "bun:test";
import { compileCommand, variableOf } from "../../lib/recipes/manifests/placeholders.ts";
import { agent, resource, withFlow } from "./manifests.fixture.ts";

const GOAL = `It's "fine" $(touch ran) \`touch ran\` $HOME * \\n $& {diff} {goal}\n  second; line ü`;

function compile(command) {
  const refused = [];
  const { line } = compileCommand(command, new Set(["goal"]), (_, where) => refused.push(where));
  return { line, refused };
}

test.each([
  ["printf %s {goal}", "@"],
  ['printf %s "a {goal} b"', "a @ b"],
  [`printf %s '{"goal": "{goal}", "x": {other}}'`, '{"goal": "@", "x": {other}}'],
  ["printf %s $'a\\'{goal}\\t'", "a'@\t"],
  [`printf %s "it's {goal}"{goal}'{goal}'`, "it's @@@"],
  [`printf %s "$(printf %s '{goal}' {goal})-{goal}"`, "@@-@"],
  [`printf %s "$(case a in a) printf %s {goal};; esac) {goal}"`, "@ @"],
  ['# it\'s {goal}\nX={goal}; printf %s $((1 << 2)) "$X" {goal}', "4@@"],
  ["cat <<'END'\nit's\nEND\n[[ a ]] && printf %s {goal}", "it's\n@"],
  [`sh -c 'printf %s "$1"' sh {goal}`, "@"],
  ["true && (cd / && printf %s {goal})", "@"],
  [`read -rd '' all <<< {goal}; printf %s "$all"`, "@"],
  ["cat <<< {goal}", "@\n"],
  ['goal=mine; printf %s "${goal}" \\{goal}', "mine{goal}"],
])("a value arrives as text in %j", (command, printed) => {
  const { line, refused } = compile(command);
  const { stdout } = Bun.spawnSync(["bash", "-c", line], {
    env: { PATH: process.env.PATH, [variableOf(0)]: GOAL.replaceAll("touch", "echo") },
  });
  expect(refused).toEqual([]);
  expect(stdout.toString()).toBe(printed.replaceAll("@", () => GOAL.replaceAll("touch", "echo")));
});

test.each([
  ["echo $(( {goal} + 1 ))", "arithmetic"],
  ["if (( {goal} )); then :; fi", "arithmetic"],
  ['echo "$[{goal}]"', "arithmetic"],
  ["cat <<END\n{goal}\nEND", "here-document"],
  ["cat <<-'END'\n\tENDS\n\t{goal}\n\tEND", "here-document"],
  ["[[ a && {goal} -eq 1 ]]", "[[ ]]"],
  ["echo `echo {goal}`", "backticks"],
  ["echo ${PATH:{goal}}", "braces"],
  ["list[{goal}]=1", "index"],
  ["true && A=1 {goal}", "program"],
  ['eval "echo $(echo {goal})"', "eval"],
  ["timeout 5 /bin/bash -ec 'echo {goal}'", "script of bash"],
  [`python3 -c "print('{goal}')"`, "script of python3"],
  ["sed -i 's/a/{goal}/' file", "script of sed"],
  ["echo >&{goal}", ">&"],
])("a value is refused in %j", (command, where) => {
  expect(compile(command).refused).toEqual([expect.stringContaining(where)]);
});

test.concurrent("a goal arrives as text by each delivery, and what the commands write is committed", async () => {
  const agents = [
    agent("arg", "printf %s {prompt} > arg.txt"),
    agent("stdin", "cat > stdin.txt", { promptDelivery: "stdin" }),
    agent("file", "cat '{prompt_file}' > file.txt", { promptDelivery: "file" }),
    agent("env", 'printf %s "$ORCH_PROMPT$MORE" > env.txt', {
      promptDelivery: "env",
      env: [{ name: "MORE", value: "!" }],
    }),
    agent("arg-too", "false", { capabilities: ["arg"], metadata: { cost: 90 } }),
  ];
  const steps = [
    { id: "plan", command: "printf 'a\\0b %s' '{goal}'; echo noise >&2" },
    {
      id: "after",
      command: "printf '%s|' {prev_stderr} {plan_output} > after.txt; wc -c < {plan_output_path} > size.txt",
    },
    ...["arg", "stdin", "file", "env"].map((id) => ({ id, template: "ask" })),
    { id: "diff", command: 'test "$PWD" = {source_tree} && printf %s "{diff}" > diff.txt' },
  ];
  using shop = withFlow(
    { steps },
    resource("StepTemplate", "ask", { prompt: "{phase} {unknown}: {goal}." }),
    ...agents,
  );
  const result = await shop.run("run", "flow.yaml", "--goal", GOAL);

  expect(result.code, result.output).toBe(0);
  const [{ branch, outcome }] = result.json.stories;
  const file = (name) => shop.git("show", `${branch}:${name}.txt`);
  expect(outcome).toBe("committed");
  for (const id of ["arg", "stdin", "file"]) expect(file(id)).toBe(`${id} {unknown}: ${GOAL}.`);
  expect(file("env")).toBe(`env {unknown}: ${GOAL}.!`);
  expect(file("after")).toBe(`noise|a\uFFFDb ${GOAL}|`);
  expect(Number(file("size"))).toBe(Buffer.byteLength(GOAL) + 4);
  expect(file("diff")).toContain("+++ b/env.txt");
  expect(shop.files(branch)).not.toContain("ran");
  expect(shop.git("rev-list", "--count", `main..${branch}`)).toBe("6");
});

test.concurrent("a goal too long for a command line goes through standard input, and is refused as an argument", async () => {
  const agents = [agent("stdin", "wc -c >> ~/log", { promptDelivery: "stdin" }), agent("arg", "echo {prompt}")];
  using shop = withFlow({ steps: [{ id: "stdin" }, { id: "arg" }] }, ...agents);
  shop.write({ "goal.txt": "x".repeat(200_000) });
  const result = await shop.run("run", "flow.yaml", "--file", "goal.txt");
  expect(shop.log()).toEqual(["200000"]);
  expect(result.code).toBe(1);
  expect(result.stderr).toContain("Use promptDelivery: stdin");
});
