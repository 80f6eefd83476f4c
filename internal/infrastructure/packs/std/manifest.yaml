name: std
version: 0.12.0
awf_version: ">=0.12.0"
description: Fix tests, implement a task or an issue, review changes, and work through many files or tasks
workflows: [fix, implement, issue, review, each, best-of, tasks, new]
