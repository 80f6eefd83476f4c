name: fix
states:
  initial: edit
  edit:
    type: agent
    provider: scripted
    prompt: Correct the notes.
    on_success: done
  done: {type: terminal}
