name: approve
states:
  initial: first
  first: {type: step, approve: true, command: echo approved, on_success: done}
  done: {type: terminal}
