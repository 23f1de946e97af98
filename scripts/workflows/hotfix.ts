import { baseline, flag, implement, nothingCommitted, onBranch, read, taskOf, workflow } from "adscaile";

export default workflow({
  name: "hotfix",
  description: "One small fix on its own branch: read, code, test, commit.",
  main: import.meta.main,
  args: {
    task: flag.argument("TASK", "what to fix"),
    story: flag.text("KEY", "take the task from this story"),
  },

  async run(run, args) {
    const task = await taskOf(run, args);
    await baseline(run, { mayBeRed: true });
    await onBranch(run, task, async (work) => {
      const brief = await read(work);
      if (brief.kind === "blocked") return brief;
      const fixed = await implement(work, brief.context);
      return fixed.kind === "blocked" || (await work.isAhead()) ? fixed : nothingCommitted(fixed);
    });
  },
});
