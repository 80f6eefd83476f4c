name: team
version: 1.0.0
awf_version: ">=0.11.0"
workflows: [greet]
