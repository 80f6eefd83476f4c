name: release
inputs:
  - {name: stop, default: nowhere}
  - {name: api_token, required: true}
states:
  initial: sign
  sign: {type: step, command: 'echo sign >> ran; echo "signed with $api_token"', on_success: long}
  long: {type: step, command: 'echo long >> ran; seq 8000', on_success: review}
  review: {type: agent, provider: mock, prompt: '@say Looks fine.', on_success: each}
  each: {type: for_each, items: [a, b, c], body: [fan], on_complete: ship}
  fan: {type: parallel, parallel: [lint, build], max_concurrent: 1}
  lint: {type: step, command: 'echo lint {{.loop.Item}} >> ran'}
  build: {type: call_workflow, workflow: build, inputs: {item: '{{.loop.Item}}', stop: '{{.inputs.stop}}'}}
  ship:
    type: step
    approve: Ship it?
    command: |
      echo ship >> ran
      printf '%s' '{{.states.sign.Output}}' '{{.states.review.Output}}' > shipped
    on_success: count
  count: {type: step, command: 'wc -l < {{.states.long.OutputPath}} > lines', on_success: done}
  done: {type: terminal}
