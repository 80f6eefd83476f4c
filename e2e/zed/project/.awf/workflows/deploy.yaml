name: deploy
description: Deploy once you approve
inputs:
  - name: target
    description: Where to deploy
    required: true
    validation: {enum: [staging, production]}
states:
  initial: upload
  upload:
    type: step
    approve: Deploy to {{.inputs.target}}?
    command: echo {{.inputs.target}} | tee -a deployed.txt
    on_success: done
  done: {type: terminal}
