name: quick
states:
  initial: first
  first: {type: step, command: echo hello, on_success: done}
  done: {type: terminal}
