workflow: review
cases:
  - name: no change needs no agent
    expect: {not_ran: [angles, verdicts], message: Nothing has changed since HEAD}
  - name: confirmed findings are listed by file and line
    stubs:
      diff: +a line
      angles:
        - '[{"file": "b.go", "line": 10, "problem": "Off by one"}, {"file": "b.go", "line": 9, "problem": "Costs $5"}]'
        - '[{"file": "b.go", "line": 11, "problem": "Imagined"}]'
        - '[{"file": "a.go", "line": 30, "problem": "No\ntest"}]'
        - "[]"
      verdicts: ['{"confirmed": true}', '{"confirmed": true}', '{"confirmed": false}', '{"confirmed": true}']
    real: [findings]
    expect:
      text: {angles: [+a line, for security], verdicts: Imagined}
      message: "a.go:30: No test\nb.go:9: Costs $5\nb.go:10: Off by one"
  - name: a good change has no findings
    stubs: {diff: +a line, angles: "[]"}
    real: [findings]
    expect: {message: found nothing}
