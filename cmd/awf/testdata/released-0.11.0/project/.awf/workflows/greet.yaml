name: greet
inputs: [{name: who, required: true}]
states:
  initial: hello
  hello: {type: step, command: 'echo "Hello, $who" | tee -a ran', on_success: done}
  done: {type: terminal}
