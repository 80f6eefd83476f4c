# Each state before `ask` took a route in awf 0.11.0 that later versions would not take.
name: old
states:
  initial: gate
  gate: {type: call_workflow, workflow: gate, transitions: [{when: states.gate.ExitCode == 0, goto: slow}], on_failure: wrong}
  slow: {type: step, command: sleep 10, timeout: 10ms, transitions: [{goto: hooked}]}
  hooked: {type: step, command: 'true', pre_hook: {command: exit 1}, post_hook: {command: exit 1}, on_success: late, on_failure: wrong}
  late: {type: step, command: 'true', timeout: 1s, post_hook: {command: sleep 10}, on_success: spin, on_failure: wrong}
  spin: {type: while, while: 'true', max_iterations: 2, body: [turn], on_success: all, on_failure: wrong}
  turn: {type: step, command: echo turn >> ran}
  all: {type: parallel, parallel: [each, leaves], on_success: ask, on_failure: wrong}
  each: {type: for_each, items: [a], body: [check]}
  check: {type: step, command: echo check >> ran, transitions: [{goto: wrong}]}
  leaves: {type: for_each, items: [a], body: [work]}
  work: {type: step, command: 'true', on_success: done}
  ask: {type: step, approve: true, command: echo shipped >> ran, on_success: done}
  wrong: {type: terminal, status: failure}
  done: {type: terminal}
