name: talk
states:
  initial: first
  first: {type: agent, provider: mock, mode: conversation, prompt: hello, on_success: done}
  done: {type: terminal}
