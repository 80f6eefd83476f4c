name: checks
description: Look for conflict markers, stray white space and broken scripts, all at once
states:
  initial: all
  all:
    type: parallel
    parallel: [conflicts, whitespace, scripts]
    strategy: best_effort # One failure does not hide the others.
    timeout: 5m
    transitions:
      - when: states.conflicts.ExitCode == 0 and states.whitespace.ExitCode == 0 and states.scripts.ExitCode == 0
        goto: clean
      - goto: faulty
  conflicts:
    type: step
    command: |
      git grep -n -E '^(<{7}|>{7}) '
      test $? -eq 1
  whitespace:
    type: step
    command: git diff --check HEAD
  scripts:
    type: step
    command: git ls-files -z '*.sh' | xargs -0 -r -n 1 bash -n
  clean:
    type: terminal
    message: All checks pass.
  faulty:
    type: terminal
    status: failure
    message: |
      Some checks failed.
      {{range .states}}{{if eq .Status "failed"}}{{.Output}}{{.Stderr}}{{end}}{{end}}
