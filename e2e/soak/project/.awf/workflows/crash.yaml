name: crash
states:
  initial: first
  first: {type: agent, provider: fragile, prompt: "@tool read notes\n@exit 1", on_success: done}
  done: {type: terminal}
