name: greet
description: Write a greeting to a file
inputs:
  - {name: who, description: Whom to greet, required: true}
states:
  initial: greet
  greet:
    type: step
    command: echo "Hello, {{.inputs.who}}!" | tee greeting.txt
    on_success: done
  done: {type: terminal}
