name: nested
states:
  initial: first
  first: {type: for_each, items: [a, b], body: [fan], on_complete: done}
  fan: {type: parallel, parallel: [left, call]}
  left: {type: step, command: 'echo {{.loop.Item}}'}
  call: {type: call_workflow, workflow: quick}
  done: {type: terminal}
