name: fix-tests
description: Run the tests, and let an agent fix them until they pass
inputs:
  - {name: command, default: make test, description: The command that runs the tests}
  - {name: agent, default: claude, description: The agent that edits the code}
  - {name: rounds, type: integer, default: 3, description: How often the agent may try, validation: {min: 1, max: 10}}
states:
  initial: repair
  repair:
    type: while
    while: "true"
    max_iterations: "{{.inputs.rounds}} + 1"
    body: [test, fix]
    on_complete: still-failing
  test:
    type: step
    command: "{{words .inputs.command}} 2>&1"
    timeout: 15m
    transitions:
      - {when: states.test.ExitCode == 0, goto: passing}
      - {when: loop.Index == inputs.rounds, goto: still-failing}
      - {goto: fix}
  fix:
    type: agent
    provider: "{{.inputs.agent}}"
    permissions: allow-edits
    prompt: |
      `{{.inputs.command}}` fails. Find the cause and fix it. Do not weaken or delete a test.

      {{.states.test.Output}}
  passing:
    type: terminal
    message: The tests pass.
  still-failing:
    type: terminal
    status: failure
    message: "The tests still fail after {{.inputs.rounds}} rounds."
