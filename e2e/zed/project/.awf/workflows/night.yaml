name: night
description: Work until there is a file named morning, and then ask
steps:
  - id: work
    run: |
      echo working
      until [ -e morning ]; do sleep 1; done
      echo work >> night.txt
  - id: review
    run: |
      echo reviewing
      until [ -e reviewed ]; do sleep 1; done
  - id: publish
    approve: Publish it?
    run: echo publish | tee -a night.txt
