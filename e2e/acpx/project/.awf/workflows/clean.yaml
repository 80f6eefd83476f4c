name: clean
states:
  initial: delete
  delete:
    type: step
    approve: Find and delete old backups?
    command: echo gone > cleaned.txt
    on_success: done
  done: {type: terminal}
