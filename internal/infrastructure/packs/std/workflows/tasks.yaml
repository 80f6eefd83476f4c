description: Work through a Markdown checklist, with a fresh session and a commit for each task
inputs:
  file: {required: true, description: "The checklist, with a line such as - [ ] Add a flag for each task", validation: {file_exists: true}}
  test_command: {required: true, description: The command that runs the tests}
budget: {cost: 20, tokens: 20000000, time: 8h}
steps:
  - {id: open, script: "{{.awf.scripts_dir}}/open-tasks.sh"}
  - id: tasks
    if: steps.open.Output != ""
    for_each: '{{split .steps.open.Output "\n"}}'
    steps:
      - id: build
        prompt_file: "{{.awf.prompts_dir}}/task.md"
        permissions: allow-edits
        check: "{{raw .inputs.test_command}}"
      - id: describe
        continue: build
        prompt_file: "{{.awf.prompts_dir}}/commit-message.md"
        permissions: deny
        output_format: text
      - id: commit
        operation: git.commit
        with: {message: "{{.steps.describe.Output}}"}
      - id: unchanged
        if: not steps.commit.Response.committed
        fail: "The agent changed nothing for: {{.loop.Item}}\nTick or reword the task, and run the list again. It said: {{.steps.build.Output}}"
      - id: tick
        script: "{{.awf.scripts_dir}}/tick-task.sh"
        env: {task: "{{.loop.Item}}"}
message: |-
  {{if eq .steps.tasks.Status "skipped"}}{{.inputs.file}} has no open task.
  {{- else}}Each task has a commit, and a tick in {{.inputs.file}}.{{end}}
