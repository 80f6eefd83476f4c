name: agent
states:
  initial: first
  first: {type: agent, provider: mock, prompt: "@think hm\n@ask execute build\n@say built", on_success: done}
  done: {type: terminal}
