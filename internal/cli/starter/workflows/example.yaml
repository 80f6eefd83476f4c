# yaml-language-server: $schema=../workflow.schema.json
description: Greet someone, and look around the project

inputs:
  who:
    description: Whom to greet
    default: world

steps:
  - id: greet
    # A value is always data: no quote or $(…) in it can become code.
    run: echo "Hello, {{.inputs.who}}!"

  - id: look
    parallel:
      - id: count
        script: "{{.awf.scripts_dir}}/example.sh"
      - id: system
        run: uname -s

  # An agent is a step too. Remove the # to try it:
  # - prompt: Say in one sentence what this project is for.
  #   permissions: allow-reads

message: >-
  {{trimSpace .steps.greet.Output}}
  Entries in this directory: {{trimSpace .steps.count.Output}}.
  System: {{trimSpace .steps.system.Output}}.
