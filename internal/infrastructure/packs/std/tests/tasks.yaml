workflow: tasks
cases:
  - name: each task is built, committed and ticked
    inputs: &inputs {file: ., test_command: make test}
    stubs:
      open: "Add a flag\nDocument it, briefly\n"
      describe: [Add the flag, Document the flag]
      commit: {response: {committed: true}}
    expect:
      ran: [build, build.check, commit, tick, build, build.check, commit, tick]
      text: {build: [Add a flag, "Document it, briefly"], commit: [Add the flag, Document the flag]}
  - name: a task that fails the tests is not committed
    inputs: *inputs
    stubs: {open: Add a flag, build.check: {exit_code: 1}}
    expect: {status: failed, not_ran: [commit, tick]}
  - name: a task without a change is not ticked
    inputs: *inputs
    stubs: {open: Add a flag, build: Which flag?, commit: {response: {committed: false}}}
    expect: {status: failed, not_ran: [tick], message: Which flag?}
  - name: a finished list needs no agent
    inputs: *inputs
    expect: {not_ran: [build], message: no open task}
