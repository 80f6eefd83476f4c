description: Run the tests, and have an agent fix them until they pass
inputs:
  test_command: {required: true, description: The command that runs the tests}
steps:
  - id: test
    run: "{{raw .inputs.test_command}}"
    continue_on_error: true
  - id: fix
    if: steps.test.Status == "failed"
    prompt_file: "{{.awf.prompts_dir}}/fix.md"
    permissions: allow-edits
    check: "{{raw .inputs.test_command}}"
    max_rounds: 5
message: |-
  {{if eq .steps.fix.Status "skipped"}}The tests pass already.{{else}}The tests pass now. Nothing was committed.

  {{.steps.fix.Output}}{{end}}
