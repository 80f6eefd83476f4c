name: ship
description: Test, let an agent fix what fails, test again, and release once you approve
inputs:
  - name: version
    description: The version to release
    required: true
  - name: agent
    default: scripted
states:
  initial: test
  test:
    type: step
    command: sh test.sh
    on_success: release
    on_failure: fix
  fix:
    type: agent
    provider: "{{.inputs.agent}}"
    prompt: |
      The tests fail. Fix the code, not the tests.

      {{.states.test.Output}}
    on_success: retest
  retest:
    type: step
    command: sh test.sh
    on_success: release
  release:
    type: step
    approve: "Release {{.inputs.version}}?"
    command: tar -czvf "greet-{{.inputs.version}}.tar.gz" greet.sh
    on_success: done
  done:
    type: terminal
    message: "Released {{.inputs.version}}."
