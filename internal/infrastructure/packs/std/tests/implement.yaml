workflow: implement
cases:
  - name: the plan, the review and the message are handed on
    inputs: &inputs {task: Add a flag, test_command: make test}
    stubs:
      plan: {replies: [A long plan, A short plan]}
      build: {diff: +the flag}
      critique: The flag has no test.
      describe: Add the flag
      commit: {response: {committed: true, commit: 1a2b, subject: Add the flag}}
    answers: {plan: [Make it shorter, "yes"], revise: "yes"}
    expect:
      ran: [plan, build, build.check, critique, revise, revise.check, describe, commit]
      text: {build: A short plan, critique: +the flag, revise: The flag has no test., commit: Add the flag}
      message: "Committed 1a2b: Add the flag"
  - name: a rejected plan is not built
    inputs: *inputs
    answers: {plan: "no"}
    expect: {status: failed, not_ran: [build]}
  - name: a rejected diff is not committed
    inputs: *inputs
    answers: {plan: "yes", revise: "no"}
    expect: {status: failed, not_ran: [commit]}
  - name: no change is no success
    inputs: *inputs
    stubs: {commit: {response: {committed: false}}}
    answers: {plan: "yes", revise: "yes"}
    expect: {status: failed, message: changed nothing}
