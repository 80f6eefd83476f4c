description: Test, let an agent fix what fails, test again, and release once you approve
inputs:
  version: {description: The version to release, required: true}
  agent: {default: scripted}
agent: "{{.inputs.agent}}"
steps:
  - id: test
    run: sh test.sh
    continue_on_error: true
  - id: fix
    if: steps.test.ExitCode != 0
    prompt: |
      The tests fail. Fix the code, not the tests.

      {{.steps.test.Output}}
  - id: retest
    if: steps.test.ExitCode != 0
    run: sh test.sh
  - id: release
    approve: "Release {{.inputs.version}}?"
    run: tar -czvf "greet-{{.inputs.version}}.tar.gz" greet.sh
message: "Released {{.inputs.version}}."
