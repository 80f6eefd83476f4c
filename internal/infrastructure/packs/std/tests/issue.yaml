workflow: issue
cases:
  - name: an issue becomes a pull request
    inputs: &inputs {number: 7, test_command: make test}
    stubs: &stubs
      issue: {response: {title: Sums are wrong, body: 1 + 1 gives 0, comments: [{body: Also for 2 + 2}]}}
      base: main
      implement/describe: Add in Sum
      implement/commit: {response: {committed: true, commit: 1a2b, subject: Add in Sum}}
      pull-request: {response: {url: "https://example.com/pull/8"}}
    answers: {implement/plan: "yes", implement/revise: "yes", push: "yes"}
    expect:
      ran: [issue, branch, implement/plan, implement/commit, push, pull-request]
      text:
        implement/plan: [Sums are wrong, 1 + 1 gives 0, Also for 2 + 2]
        pull-request: [issue-7, main, Add in Sum, "Closes #7"]
      message: pull/8
  - name: nothing is pushed without a yes
    inputs: *inputs
    stubs: *stubs
    answers: {implement/plan: "yes", implement/revise: "yes", push: "no"}
    expect: {status: failed, not_ran: [push, pull-request]}
