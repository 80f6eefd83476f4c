description: Review the changes from several angles, check each finding, and list them by file and line
inputs:
  base: {default: HEAD, description: The branch or commit to compare your files with}
steps:
  - {id: diff, script: "{{.awf.scripts_dir}}/changes.sh"}
  - id: angles
    if: steps.diff.Output != ""
    for_each: [correctness, security, tests, maintainability]
    max_concurrent: 4
    prompt_file: "{{.awf.prompts_dir}}/review.md"
    permissions: allow-reads
    output_schema:
      type: array
      items:
        type: object
        required: [file, line, problem]
        properties: {file: {type: string}, line: {type: integer}, problem: {type: string}}
  - id: verdicts
    if: steps.diff.Output != ""
    for_each: '[{{$comma := ""}}{{range .steps.angles.Results}}{{range .JSON}}{{$comma}}{{json .}}{{$comma = ","}}{{end}}{{end}}]'
    max_concurrent: 4
    prompt_file: "{{.awf.prompts_dir}}/verify.md"
    permissions: allow-reads
    output_schema: {type: object, required: [confirmed], properties: {confirmed: {type: boolean}}}
  - id: findings
    if: steps.diff.Output != ""
    run: |
      { :
      {{range .steps.verdicts.Results}}{{if .JSON.confirmed}}
        printf '%s:%s: %s' "{{.Item.file}}" "{{.Item.line}}" "{{.Item.problem}}" | tr '\n' ' '; echo
      {{end}}{{end}}
      } | sort -t: -k1,1 -k2,2n | uniq
message: |-
  {{if eq .steps.findings.Status "skipped"}}Nothing has changed since {{.inputs.base}}.
  {{- else}}{{or .steps.findings.Output "The review found nothing."}}{{end}}
