name: review
description: Have an agent review the changes, and fail if it finds a fault
inputs:
  - {name: base, default: HEAD, description: The commit or branch to compare with}
  - {name: agent, default: claude, description: The agent that reviews}
states:
  initial: diff
  diff:
    type: step
    command: git diff --merge-base --end-of-options "{{.inputs.base}}" --
    transitions:
      - {when: "states.diff.ExitCode == 0 and states.diff.Output == ''", goto: unchanged}
    on_success: read
  read:
    type: agent
    provider: "{{.inputs.agent}}"
    permissions: allow-reads
    prompt: |
      Review this change. Report only faults that would reach users: wrong results, crashes, lost data, leaks.

      {{.states.diff.Output}}
    output_schema:
      type: object
      required: [summary, findings]
      properties:
        summary: {type: string}
        findings:
          type: array
          items:
            type: object
            required: [file, line, problem]
            properties:
              file: {type: string}
              line: {type: integer}
              problem: {type: string}
    transitions:
      - {when: "states.read.Status == 'completed' and len(states.read.JSON.findings) > 0", goto: faulty}
    on_success: sound
  unchanged:
    type: terminal
    message: "Nothing has changed since {{.inputs.base}}."
  sound:
    type: terminal
    message: "{{.states.read.JSON.summary}}"
  faulty:
    type: terminal
    status: failure
    message: |
      {{.states.read.JSON.summary}}
      {{range .states.read.JSON.findings}}
      - {{.file}}:{{.line}}: {{.problem}}
      {{- end}}
