description: Plan a task, build it, have it checked and reviewed, and commit it
inputs:
  task: {required: true, description: What to build or change}
  test_command: {required: true, description: The command that runs the tests}
outputs:
  - {name: commit, from: steps.commit.Response.commit}
  - {name: message, from: steps.describe.Output}
steps:
  - id: plan
    prompt_file: "{{.awf.prompts_dir}}/plan.md"
    permissions: allow-reads
    review: Build it this way?
  - id: build
    prompt_file: "{{.awf.prompts_dir}}/build.md"
    permissions: allow-edits
    check: "{{raw .inputs.test_command}}"
  - id: critique
    prompt_file: "{{.awf.prompts_dir}}/critique.md"
    permissions: allow-reads
  - id: revise
    continue: build
    prompt_file: "{{.awf.prompts_dir}}/revise.md"
    permissions: allow-edits
    check: "{{raw .inputs.test_command}}"
    review: Commit this change?
    review_diff: run
  - id: describe
    continue: revise
    prompt_file: "{{.awf.prompts_dir}}/commit-message.md"
    permissions: deny
    output_format: text
  - id: commit
    operation: git.commit
    with: {message: "{{.steps.describe.Output}}"}
  - {id: unchanged, if: not steps.commit.Response.committed, fail: "The agent changed nothing, so there is no commit."}
message: "Committed {{.steps.commit.Response.commit}}: {{.steps.commit.Response.subject}}"
