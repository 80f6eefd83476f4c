name: example
description: Greet someone, and look around the project

inputs:
  - name: who
    description: Whom to greet
    type: string
    default: world

states:
  initial: greet

  greet:
    type: step
    # A value is always data: no quote or $(…) in it can become code.
    command: echo "Hello, {{.inputs.who}}!"
    on_success: look

  look:
    type: parallel
    parallel: [count, system]
    on_success: done

  count:
    type: step
    script_file: "{{.awf.scripts_dir}}/example.sh"

  system:
    type: step
    command: uname -s

  done:
    type: terminal
    message: >-
      {{trimSpace .states.greet.Output}}
      Entries in this directory: {{trimSpace .states.count.Output}}.
      System: {{trimSpace .states.system.Output}}.
