import { by, Reply, refuse, shaped } from "./github-shapes.ts";

/** The routes of pull requests and CI. The token is an administrator's: a direct merge passes over every rule. */
export function pullRoutes(site, { page, git, logsUrl }) {
  const pull = (number) => site.pulls().find((one) => one.number === Number(number));
  const headOf = (one) => (one.state === "open" ? site.tip(one.branch) : one.head);
  const treeOf = (one) => git("merge-tree", "--write-tree", one.base, headOf(one));
  const checksOf = (commit, kind) =>
    site.checksOf(commit).filter((check) => ((check.kind ?? "actions") !== "status") === (kind !== "status"));
  const verdicts = ({ reviews }) => [
    ...new Map(
      reviews
        .filter(({ author, state }) => author === "member" && state !== "COMMENTED")
        .map((one) => [one.author, one.state]),
    ).values(),
  ];
  const lacksApproval = (one) => site.rules.approval && !verdicts(one).includes("APPROVED");
  const asRun = ({ id, name, result }) => ({
    id,
    name,
    ...(result === "pending"
      ? { status: "in_progress", conclusion: null }
      : { status: "completed", conclusion: result }),
  });

  function mergeableState(one) {
    if (one.state !== "open" || site.computing) return "unknown";
    if (treeOf(one) === undefined) return "dirty";
    if (site.rules.strict && git("merge-base", "--is-ancestor", one.base, headOf(one)) === undefined) return "behind";
    const passed = (name) =>
      site.checksOf(headOf(one)).some((check) => check.name === name && check.result === "success");
    return lacksApproval(one) || !(site.rules.checks ?? []).every(passed) ? "blocked" : "clean";
  }

  const listed = (one) => ({
    ...by(site.viewer),
    number: one.number,
    node_id: `PR_${one.number}`,
    html_url: `${site.url}/${site.repo}/pull/${one.number}`,
    state: one.state,
    title: one.title,
    body: one.body,
    draft: one.draft,
    head: { ref: one.branch, sha: headOf(one), repo: { id: one.fork ? 2 : 1 } },
    base: { ref: one.base, sha: site.tip(one.base), repo: { id: 1 } },
    merge_commit_sha: one.merged ?? "0".repeat(40),
  });
  function shown(one) {
    const state = mergeableState(one);
    const mergeable = state === "unknown" ? null : state !== "dirty";
    return shaped("pull-request", { ...listed(one), merged: Boolean(one.merged), mergeable, mergeable_state: state });
  }

  site.close = (one) => Object.assign(one, { head: headOf(one), state: "closed" });
  site.merge = (one, method = "merge", message = `Merge pull request #${one.number}`) => {
    const parents = method === "merge" ? [one.base, headOf(one)] : [one.base];
    one.merged = git("commit-tree", treeOf(one), ...parents.flatMap((parent) => ["-p", parent]), "-m", message);
    git("update-ref", `refs/heads/${one.base}`, one.merged);
    site.close(one);
  };

  return {
    "GET /pulls": (request) => {
      const { head, base, state = "open" } = request.query;
      const wanted = site
        .pulls()
        .filter((one) => head === `acme:${one.branch}` && base === one.base && [one.state, "all"].includes(state));
      return page(
        request,
        wanted.toReversed().map((one) => shaped("pull-request-simple", listed(one))),
      );
    },
    "POST /pulls": ({ body: { head, ...fields } }) => {
      if (site.pulls().some((one) => one.branch === head && one.state === "open"))
        return refuse(422, `A pull request already exists for acme:${head}.`);
      if (!site.tip(head) || fields.body.length > 65_536) return refuse(422, "Validation Failed");
      return new Reply(201, shown(site.addIssue({ ...fields, branch: head, labels: [], reviews: [] })));
    },
    "GET /pulls/*": (_request, number) => shown(pull(number)),
    "PATCH /pulls/*": ({ body }, number) => shown(Object.assign(pull(number), body)),
    "GET /pulls/*/reviews": (request, number) =>
      page(
        request,
        pull(number).reviews.map(({ id, author, state, body }) =>
          shaped("pull-request-review", { ...by(author), id, state, body }),
        ),
      ),
    "GET /pulls/*/comments": (request, number) => {
      const comments = pull(number).reviews.flatMap(({ id, author, lines }) =>
        lines.map((line) =>
          shaped("pull-request-review-comment", { ...by(author), pull_request_review_id: id, ...line }),
        ),
      );
      return page(request, comments);
    },
    "PUT /pulls/*/merge": ({ body }, number) => {
      const one = pull(number);
      if (site.rules.queue) return refuse(405, "Changes must be made through the merge queue");
      if (one.state !== "open" || one.draft || !treeOf(one)) return refuse(405, "Pull Request is not mergeable");
      if (body.sha !== headOf(one)) return refuse(409, "Head branch was modified. Review and try the merge again.");
      site.merge(one, body.merge_method, `${body.commit_title}\n\n${body.commit_message}`);
      return { merged: true, sha: one.merged, message: "Pull Request successfully merged" };
    },
    "PUT /pulls/*/merge-async": ({ body: { sha, merge_action } }, number) => {
      pull(number).looksInQueue = 2;
      const details = { message: "", uuid: "u-1", merge_method: "default", merge_action, expected_head_sha: sha };
      return new Reply(202, { status: "pending", details });
    },
    "GET /pulls/*/merge-async/*": () => ({ status: "enqueued", details: { message: "In the queue" } }),

    "GET /branches/*": (_request, name) => {
      const contexts = site.rules.classic ? (site.rules.checks ?? []) : [];
      return shaped("branch-with-protection", { name, protection: { required_status_checks: { contexts } } });
    },
    "GET /rules/branches/*": () => {
      const { classic, checks, queue } = site.rules;
      if (classic) return refuse(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.");
      const required_status_checks = checks?.map((context) => ({ context }));
      const parameters = { required_status_checks, strict_required_status_checks_policy: false };
      return [checks && { type: "required_status_checks", parameters }, queue && { type: "merge_queue" }].filter(
        Boolean,
      );
    },
    "GET /commits/*/check-runs": (request, commit) => {
      if (site.fineGrained) return refuse(403, "Resource not accessible by personal access token");
      const runs = checksOf(commit).map((check) => {
        const app = { slug: check.kind === "app" ? "linter" : "github-actions" };
        return shaped("check-run", {
          ...asRun(check),
          app,
          output: { summary: check.kind === "app" ? check.log : null },
        });
      });
      return page(request, runs, (check_runs) => ({ total_count: runs.length, check_runs }));
    },
    "GET /check-runs/*/annotations": () => [
      shaped("check-annotation", { path: "a.ts", start_line: 3, message: "Unused." }),
    ],
    "GET /commits/*/status": (request, commit) => {
      const all = checksOf(commit, "status").map(({ name, result, log }) => ({
        context: name,
        state: result,
        description: log,
      }));
      return page(request, all, (statuses) => shaped("combined-commit-status", { state: "pending", statuses }));
    },
    "GET /actions/runs": (request) => {
      const all = site.checksOf(request.query.head_sha).filter(({ kind }) => !kind);
      const runs = [...all, ...site.workflows].map((check) => shaped("workflow-run", asRun(check)));
      return page(request, runs, (workflow_runs) => ({ total_count: runs.length, workflow_runs }));
    },
    "GET /actions/runs/*/jobs": (_request, id) => {
      const jobs = site.checks.filter((check) => check.id === Number(id)).map((check) => shaped("job", asRun(check)));
      return { total_count: jobs.length, jobs };
    },
    "GET /actions/jobs/*/logs": (_request, id) => new Reply(302, undefined, { location: `${logsUrl}${id}` }),

    "POST /graphql": ({ body: { query, variables } }) => {
      if (query.includes("viewer")) return { data: { viewer: { login: site.viewer } } };
      const one = pull(variables.id.slice("PR_".length));
      if (query.includes("reviewDecision"))
        return { data: { node: { reviewDecision: lacksApproval(one) ? "REVIEW_REQUIRED" : null } } };
      if (query.includes("isInMergeQueue")) {
        if (--one.looksInQueue === 0 && site.rules.queue === "merges") site.merge(one);
        return { data: { node: { isInMergeQueue: one.looksInQueue > 0 } } };
      }
      const [mutation] = query.match(/convertPullRequestToDraft|markPullRequestReadyForReview/);
      one.draft = mutation === "convertPullRequestToDraft";
      return { data: { [mutation]: { clientMutationId: null } } };
    },
  };
}
