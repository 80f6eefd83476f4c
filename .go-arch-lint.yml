version: 3
workdir: .
allow:
  depOnAnyVendor: false
  deepScan: false
exclude: [spike, e2e, bench, .tools]
excludeFiles: ['^.*_test\.go$']

vendors:
  acp-sdk: {in: github.com/coder/acp-go-sdk}
  uuid: {in: github.com/google/uuid}
  libraries:
    in:
      - deps.dev/util/semver
      - github.com/coder/websocket
      - github.com/expr-lang/expr
      - github.com/expr-lang/expr/**
      - github.com/fsnotify/fsnotify
      - github.com/gofrs/flock
      - github.com/google/**
      - github.com/openai/**
      - github.com/rogpeppe/go-internal/diff
      - github.com/spf13/**
      - github.com/tailscale/hujson
      - github.com/tidwall/**
      - go.yaml.in/yaml/v4
      - go.yaml.in/yaml/v4/**
      - github.com/clipperhouse/displaywidth
      - golang.org/x/**
      - mvdan.cc/sh/v3/**

components:
  main: {in: cmd/awf}
  domain: {in: [internal/domain/**, internal/text/**]}
  ports: {in: internal/ports}
  application: {in: internal/application/**}
  acp: {in: internal/infrastructure/acp/**}
  cli: {in: internal/cli/**}
  memo: {in: internal/infrastructure/memo}
  process: {in: internal/infrastructure/process}
  workspace: {in: [internal/infrastructure/workspace, internal/infrastructure/workflowfile]}
  adapters:
    in:
      - internal/infrastructure/evaluation/**
      - internal/infrastructure/operations
      - internal/infrastructure/packs
      - internal/infrastructure/store
      - internal/infrastructure/agents/**
      - internal/infrastructure/shellbind

commonComponents: [domain]

deps:
  ports: {mayDependOn: [ports]}
  application: {mayDependOn: [application, ports], canUse: [uuid]}
  process: {mayDependOn: [ports], canUse: [libraries]}
  workspace: {mayDependOn: [workspace, memo, ports], canUse: [libraries]}
  adapters: {mayDependOn: [adapters, memo, ports, process, workspace], canUse: [libraries]}
  acp: {mayDependOn: [acp, application, ports, process], canUse: [acp-sdk, libraries]}
  cli: {mayDependOn: [cli, application, ports, acp, adapters, process, workspace], canUse: [libraries]}
  main: {anyProjectDeps: true, canUse: [libraries]}
