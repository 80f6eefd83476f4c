description: Apply one instruction to many files, each in a worktree, and list those that failed
inputs:
  instruction: {required: true, description: What to do to each file}
  files: {required: true, description: "Which files, as a git pathspec such as *.go or src/api"}
  test_command: {required: true, description: The command that runs the tests}
  setup: {default: ":", description: "A command that prepares a new worktree, such as npm ci"}
  jobs: {type: integer, default: 4, description: How many agents work at once}
steps:
  - id: list
    run: git -c core.quotePath=false ls-files --deduplicate --cached --others --exclude-standard -- "{{.inputs.files}}" ':!.awf'
  - {id: none, if: steps.list.Output == "", fail: "No file matches {{.inputs.files}}."}
  - id: edits
    for_each: '{{split .steps.list.Output "\n"}}'
    max_concurrent: "{{.inputs.jobs}}"
    strategy: best_effort
    isolate: worktree
    setup: "{{raw .inputs.setup}}"
    prompt_file: "{{.awf.prompts_dir}}/each.md"
    permissions: allow-edits
    check: "{{raw .inputs.test_command}}"
    retry: {max_attempts: 2}
  - id: failures
    if: len(steps.edits.Failed) > 0
    fail: |
      These files failed. The edits to the others are in your files, and awf resume --failed tries these again.
      {{range .steps.edits.Results}}{{if eq .Status "failed"}}
      {{.Item}}: {{.Error}}{{end}}{{end}}
  - id: test
    description: Edits that pass one by one may still fail together.
    run: "{{raw .inputs.test_command}}"
message: |-
  No file failed, and the tests pass. Nothing was committed.
  {{- range .steps.edits.Results}}{{if not .Files}}
  The agent changed nothing for {{.Item}}.{{end}}{{end}}
