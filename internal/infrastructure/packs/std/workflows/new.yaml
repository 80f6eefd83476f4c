description: Write a workflow and its test from a sentence, for your review
inputs:
  description: {required: true, description: What the workflow should do}
steps:
  - id: prepare
    description: An agent may not edit .awf, so it writes a draft.
    run: |
      mkdir -p awf-draft/workflows awf-draft/tests
      if [ -n "$(find awf-draft ! -type d)" ]; then echo 'An earlier draft is in awf-draft. Move or delete it first.' >&2; exit 1; fi
  - id: write
    prompt_file: "{{.awf.prompts_dir}}/new.md"
    skills: [workflow-format]
    permissions: allow-edits
    check: sh "{{.awf.scripts_dir}}/check-draft.sh" "{{.awf.program}}"
    max_rounds: 5
    review: Add this workflow to the project?
    review_diff: run
  - {id: install, script: "{{.awf.scripts_dir}}/install-draft.sh"}
message: "Added it. To start it: awf run {{trimSpace .steps.install.Output}}"
