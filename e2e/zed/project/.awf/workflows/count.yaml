name: count
description: Count the lines of a file
inputs:
  - {name: file, required: true, validation: {file_exists: true}}
states:
  initial: count
  count:
    type: step
    command: wc -l {{.inputs.file}} | tee count.txt
    on_success: done
  done: {type: terminal}
