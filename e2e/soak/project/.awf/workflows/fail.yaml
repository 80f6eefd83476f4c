name: fail
states:
  initial: first
  first: {type: step, command: 'echo broken >&2; exit 3', on_success: done}
  done: {type: terminal}
