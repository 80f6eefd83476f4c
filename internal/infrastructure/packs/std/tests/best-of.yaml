workflow: best-of
cases:
  - name: the judge's choice is merged
    inputs: &inputs {task: Add a cache, test_command: make test, agents: "default,mock"}
    stubs:
      attempts: &work [{diff: +a map, branch: awf/first}, {diff: +a tree, branch: awf/second}]
      judge: {output: {winner: 2, reason: It evicts.}}
    expect:
      text: {judge: [+a map, +a tree], merge: awf/second}
      message: It evicts.
  - name: an attempt that fails the tests cannot win
    inputs: *inputs
    stubs:
      attempts: *work
      named-agent.check: {exit_code: 1}
      judge: {output: {winner: 2, reason: It evicts.}}
    expect: {status: failed, not_ran: [merge], message: no candidate}
  - name: attempts that change nothing are not judged
    inputs: *inputs
    expect: {status: failed, not_ran: [judge], message: No attempt}
