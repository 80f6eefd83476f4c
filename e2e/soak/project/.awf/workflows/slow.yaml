name: slow
hooks: {workflow_cancel: [{command: echo tidy}]}
states:
  initial: first
  first: {type: step, command: 'sleep 600 & sleep 600', on_success: done}
  done: {type: terminal}
