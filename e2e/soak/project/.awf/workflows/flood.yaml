name: flood
states:
  initial: first
  first: {type: parallel, parallel: [print, chatter], on_success: done}
  print: {type: step, command: seq 100000}
  chatter: {type: agent, provider: mock, prompt: '@burst 300 a line of text that goes on and on'}
  done: {type: terminal}
