workflow: each
cases:
  - name: each file gets the instruction, and the tests run on the whole
    inputs: &inputs {instruction: Use NewClient, files: "*.go", test_command: make test}
    stubs: {list: "a,b.go\n"}
    expect:
      ran: [list, edits, test]
      text: {edits: ["file a,b.go", Use NewClient]}
  - name: a file for which the agent changed nothing is named
    inputs: *inputs
    stubs: {list: "a.go\n"}
    expect: {message: The agent changed nothing for a.go.}
  - name: a failure is listed, and does not stop the others
    inputs: *inputs
    stubs:
      list: "a.go\nb.go\n"
      edits: [{error: too hard}, {error: too hard}, Done]
    expect: {status: failed, text: {edits: file b.go}, message: "a.go: "}
  - name: a pattern that matches nothing is a failure
    inputs: *inputs
    expect: {status: failed, message: No file matches}
