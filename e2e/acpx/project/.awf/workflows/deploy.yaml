name: deploy
inputs:
  - name: target
    required: true
    validation: {enum: [staging, production]}
states:
  initial: upload
  upload:
    type: step
    command: echo {{.inputs.target}} > deployed.txt
    on_success: done
  done: {type: terminal}
