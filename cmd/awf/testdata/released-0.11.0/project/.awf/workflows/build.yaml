name: build
inputs: [{name: item}, {name: stop}]
states:
  initial: fetch
  fetch: {type: step, command: 'echo fetch $item >> ran', on_success: compile}
  compile:
    type: step
    command: |
      echo compile $item >> ran
      test -e fixed || case $stop-$item in
        fail-b) echo 'b does not compile'; exit 9 ;;
        hang-b) touch hanging; sleep 600 ;;
      esac
    on_success: done
  done: {type: terminal}
