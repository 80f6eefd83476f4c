name: slow
description: Wait until there is a file named ready
states:
  initial: prepare
  prepare:
    type: step
    command: echo prepare | tee -a steps.txt
    on_success: wait
  wait:
    type: step
    command: |
      [ -e ready ] && exit
      sleep 600 &
      echo $$ $! > pids.txt
      echo waiting
      wait
    on_success: finish
  finish:
    type: step
    command: echo finish | tee -a steps.txt
    on_success: done
  done: {type: terminal}
