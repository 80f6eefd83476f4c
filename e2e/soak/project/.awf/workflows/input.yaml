name: input
inputs: [{name: word, required: true}]
states:
  initial: first
  first: {type: step, command: 'echo {{.inputs.word}}', on_success: done}
  done: {type: terminal}
