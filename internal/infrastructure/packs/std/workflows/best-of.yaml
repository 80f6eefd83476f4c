description: Let several agents try a task in worktrees, and merge the best attempt that passes the tests
inputs:
  task: {required: true, description: What to build or change}
  test_command: {required: true, description: The command that runs the tests}
  agents: {default: "default,default,default", description: "An agent for each attempt, such as claude,codex,default"}
  setup: {default: ":", description: "A command that prepares a new worktree, such as npm ci"}
steps:
  - id: attempts
    for_each: "{{.inputs.agents}}"
    max_concurrent: 0
    strategy: best_effort
    isolate: worktree
    merge: false
    setup: "{{raw .inputs.setup}}"
    steps:
      - &attempt
        id: default-agent
        if: loop.Item == "default"
        prompt_file: "{{.awf.prompts_dir}}/attempt.md"
        permissions: allow-edits
        check: "{{raw .inputs.test_command}}"
      - {<<: *attempt, id: named-agent, if: loop.Item != "default", agent: "{{.loop.Item}}"}
  - id: no-candidate
    if: none(steps.attempts.Results, .Status == "completed" and .Diff != "")
    fail: No attempt both changed something and passed the tests.
  - id: judge
    prompt_file: "{{.awf.prompts_dir}}/judge.md"
    permissions: allow-reads
    output_schema: {type: object, required: [winner, reason], properties: {winner: {type: integer, minimum: 1}, reason: {type: string}}}
  - id: no-winner
    if: let n = steps.judge.JSON.winner; let tried = steps.attempts.Results; n > len(tried) or tried[n - 1].Status != "completed" or tried[n - 1].Diff == ""
    fail: "The judge chose attempt {{.steps.judge.JSON.winner}}, which is no candidate."
  - id: merge
    operation: git.merge
    with: {branch: "{{(index .steps.attempts.Results (.steps.judge.JSON.winner - 1)).Branch}}"}
message: "Attempt {{.steps.judge.JSON.winner}} is in your files, uncommitted. {{.steps.judge.JSON.reason}}"
