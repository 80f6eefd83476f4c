workflow: fix
cases:
  - name: passing tests need no agent
    inputs: {test_command: make test}
    expect: {not_ran: [fix], message: pass already}
  - name: a failure goes to the agent until the tests pass
    inputs: {test_command: make test}
    stubs:
      test: {exit_code: 1, output: FAIL TestSum}
      fix: The sign was wrong.
      fix.check: [{exit_code: 1, output: FAIL TestCarry}, {exit_code: 0}]
    expect:
      ran: [test, fix, fix.check, fix.check]
      text: {fix: [FAIL TestSum, FAIL TestCarry], fix.check: make test}
      message: The sign was wrong.
  - name: tests that keep failing fail the run
    inputs: {test_command: make test}
    stubs: {test: {exit_code: 1}, fix.check: {exit_code: 1}}
    expect: {status: failed}
