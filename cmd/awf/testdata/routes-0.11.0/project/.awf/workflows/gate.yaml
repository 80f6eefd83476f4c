name: gate
states:
  initial: test
  test: {type: step, command: echo gate >> ran; exit 1, on_success: done}
  done: {type: terminal}
