workflow: new
cases:
  - name: a draft is mended until it passes, and added once it is approved
    inputs: &inputs {description: Lint and then deploy}
    stubs:
      write.check: [{exit_code: 2, stderr: unknown key}, {exit_code: 0}]
      install: deploy
    answers: {write: "yes"}
    expect:
      ran: [prepare, write, write.check, write.check, install]
      text: {write: [Lint and then deploy, unknown key, Their tests]}
      message: awf run deploy
  - name: a rejected draft is not added
    inputs: *inputs
    answers: {write: "no"}
    expect: {status: failed, not_ran: [install]}
