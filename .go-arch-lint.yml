# Each package is a component, and may import only what its line under deps names.
# docs/architecture.md explains the rules that these lines follow.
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
      - github.com/clipperhouse/displaywidth
      - github.com/coder/websocket
      - github.com/expr-lang/expr
      - github.com/expr-lang/expr/ast
      - github.com/expr-lang/expr/builtin
      - github.com/expr-lang/expr/compiler
      - github.com/expr-lang/expr/conf
      - github.com/expr-lang/expr/file
      - github.com/expr-lang/expr/parser
      - github.com/expr-lang/expr/vm
      - github.com/expr-lang/expr/vm/runtime
      - github.com/fsnotify/fsnotify
      - github.com/gofrs/flock
      - github.com/google/jsonschema-go/jsonschema
      - github.com/google/renameio/v2
      - github.com/openai/openai-go/v3/packages/ssestream
      - github.com/rogpeppe/go-internal/diff
      - github.com/spf13/cobra
      - github.com/spf13/pflag
      - github.com/stretchr/testify/require
      - github.com/tailscale/hujson
      - github.com/tidwall/gjson
      - github.com/tidwall/sjson
      - go.yaml.in/yaml/v4
      - go.yaml.in/yaml/v4/plugin/loaderlimits
      - golang.org/x/sync/errgroup
      - golang.org/x/sync/semaphore
      - golang.org/x/sys/unix
      - golang.org/x/term
      - golang.org/x/text/encoding/unicode
      - golang.org/x/text/transform
      - mvdan.cc/sh/v3/syntax

components:
  text-display: {in: internal/text/display}
  text-markdown: {in: internal/text/markdown}
  text-nearest: {in: internal/text/nearest}
  domain: {in: internal/domain}
  domain-credential: {in: internal/domain/credential}
  domain-run: {in: internal/domain/run}
  domain-secret: {in: internal/domain/secret}
  domain-testcase: {in: internal/domain/testcase}
  domain-workflow: {in: internal/domain/workflow}
  ports: {in: internal/ports}
  catalog: {in: internal/application/catalog}
  chat: {in: internal/application/chat}
  doctor: {in: internal/application/doctor}
  engine: {in: internal/application/engine}
  engine-replay: {in: internal/application/engine/replay}
  runs: {in: internal/application/runs}
  session: {in: internal/application/session}
  session-slash: {in: internal/application/session/slash}
  tester: {in: internal/application/tester}
  acp: {in: internal/infrastructure/acp}
  acp-acptest: {in: internal/infrastructure/acp/acptest}
  acp-boundary: {in: internal/infrastructure/acp/boundary}
  acp-bridge: {in: internal/infrastructure/acp/bridge}
  acp-client: {in: internal/infrastructure/acp/client}
  acp-gate: {in: internal/infrastructure/acp/gate}
  acp-jsonrpc: {in: internal/infrastructure/acp/jsonrpc}
  acp-lenient: {in: internal/infrastructure/acp/lenient}
  acp-schema: {in: internal/infrastructure/acp/schema}
  acp-check: {in: internal/infrastructure/acp/tools/check}
  acp-mock: {in: internal/infrastructure/acp/tools/mock}
  acp-proxy: {in: internal/infrastructure/acp/tools/proxy}
  acp-trace: {in: internal/infrastructure/acp/tools/trace}
  acp-transport: {in: internal/infrastructure/acp/transport}
  acp-wording: {in: internal/infrastructure/acp/wording}
  agents: {in: internal/infrastructure/agents}
  agents-openai: {in: internal/infrastructure/agents/openai}
  condition: {in: internal/infrastructure/condition}
  evaluation: {in: internal/infrastructure/evaluation}
  git: {in: internal/infrastructure/git}
  httpclient: {in: internal/infrastructure/httpclient}
  memo: {in: internal/infrastructure/memo}
  operations: {in: internal/infrastructure/operations}
  packs: {in: internal/infrastructure/packs}
  process: {in: internal/infrastructure/process}
  shellbind: {in: internal/infrastructure/shellbind}
  store: {in: internal/infrastructure/store}
  template: {in: internal/infrastructure/template}
  values: {in: internal/infrastructure/values}
  workflowfile: {in: internal/infrastructure/workflowfile}
  workspace: {in: internal/infrastructure/workspace}
  cli: {in: internal/cli}
  cli-acpcmd: {in: internal/cli/acpcmd}
  cli-diagram: {in: internal/cli/diagram}
  cli-editors: {in: internal/cli/editors}
  cli-terminal: {in: internal/cli/terminal}
  awftest: {in: internal/awftest}
  main: {in: cmd/awf}

commonComponents: [text-display, text-nearest]

deps:
  text-markdown:
    mayDependOn: [domain]
  domain-credential:
    mayDependOn: [domain]
  domain-run:
    mayDependOn: [domain, domain-workflow]
  domain-secret:
    mayDependOn: [domain, domain-credential, domain-workflow, domain-run]
  domain-testcase:
    mayDependOn: [domain, domain-workflow, domain-run]
  domain-workflow:
    mayDependOn: [domain, domain-credential]
  ports:
    mayDependOn: [domain, domain-workflow, domain-run, domain-secret, domain-testcase]
  catalog:
    mayDependOn: [domain, domain-credential, domain-workflow, domain-run, domain-secret, ports, engine, runs]
    canUse: [libraries]
  chat:
    mayDependOn: [domain, domain-run, ports, engine, session-slash]
  doctor:
    mayDependOn: [domain, domain-workflow, domain-run, ports, catalog, engine, runs]
  engine:
    mayDependOn: [domain, domain-credential, domain-workflow, domain-run, domain-secret, ports, engine-replay, session-slash, text-markdown]
    canUse: [uuid]
  engine-replay:
    mayDependOn: [domain, domain-workflow, domain-run]
  runs:
    mayDependOn: [domain, domain-workflow, domain-run, ports]
  session:
    mayDependOn: [domain, domain-credential, domain-workflow, domain-run, domain-secret, ports, engine, runs, session-slash]
    canUse: [uuid]
  session-slash:
    mayDependOn: [domain, domain-credential, domain-workflow, domain-run, domain-secret]
  tester:
    mayDependOn: [domain, domain-workflow, domain-run, domain-secret, ports, domain-testcase, engine, runs]
    canUse: [libraries]
  acp:
    mayDependOn: [domain, domain-credential, domain-workflow, domain-run, domain-secret, ports, acp-gate, acp-jsonrpc, acp-lenient, engine, session, text-markdown]
    canUse: [acp-sdk, libraries]
  acp-acptest:
    mayDependOn: [acp-schema]
    canUse: [libraries]
  acp-boundary:
    mayDependOn: [domain, domain-run, acp-lenient]
    canUse: [libraries]
  acp-bridge:
    mayDependOn: [domain, acp-jsonrpc]
    canUse: [libraries]
  acp-client:
    mayDependOn: [domain, domain-credential, domain-workflow, domain-run, ports, acp-boundary, acp-gate, acp-jsonrpc, acp-lenient, acp-transport, process]
    canUse: [acp-sdk, libraries]
  acp-gate:
    mayDependOn: [acp-jsonrpc]
    canUse: [libraries]
  acp-jsonrpc:
    canUse: [libraries]
  acp-schema:
    canUse: [libraries]
  acp-check:
    mayDependOn: [domain, domain-workflow, domain-run, domain-secret, acp-jsonrpc, acp-proxy, acp-schema, acp-trace]
  acp-mock:
    mayDependOn: [domain, domain-workflow, domain-run, acp-gate, acp-jsonrpc, acp-lenient]
    canUse: [acp-sdk, libraries]
  acp-proxy:
    mayDependOn: [domain, domain-workflow, domain-run, acp-boundary, acp-gate, acp-jsonrpc, acp-trace]
    canUse: [libraries]
  acp-trace:
    mayDependOn: [domain, domain-credential, domain-workflow, domain-secret, acp-jsonrpc, session-slash]
    canUse: [libraries]
  acp-transport:
    mayDependOn: [domain, acp-jsonrpc]
    canUse: [libraries]
  acp-wording:
    mayDependOn: [domain, domain-workflow, domain-run, ports, engine, session-slash, text-markdown]
  agents:
    mayDependOn: [domain-workflow, domain-run, ports, acp-client, agents-openai]
  agents-openai:
    mayDependOn: [domain, domain-run, ports, httpclient]
    canUse: [libraries, uuid]
  condition:
    mayDependOn: [domain, domain-run, memo, shellbind, template, values]
    canUse: [libraries]
  evaluation:
    mayDependOn: [domain, domain-workflow, domain-run, ports, condition, shellbind, template, values]
    canUse: [libraries]
  git:
    mayDependOn: [domain, domain-run, ports, memo]
    canUse: [libraries]
  operations:
    mayDependOn: [domain, domain-workflow, domain-run, ports, httpclient]
    canUse: [libraries]
  packs:
    mayDependOn: [domain, ports, httpclient, workspace]
    canUse: [libraries]
  process:
    mayDependOn: [domain, domain-credential, domain-run]
    canUse: [libraries]
  shellbind:
    mayDependOn: [domain, domain-run, memo]
    canUse: [libraries]
  store:
    mayDependOn: [domain, domain-run, domain-secret, ports]
    canUse: [libraries]
  template:
    mayDependOn: [domain, domain-run, memo, shellbind, values]
  values:
    mayDependOn: [domain, domain-workflow, domain-run]
    canUse: [libraries]
  workflowfile:
    mayDependOn: [domain, domain-workflow, domain-run, domain-testcase]
    canUse: [libraries]
  workspace:
    mayDependOn: [domain, domain-workflow, domain-run, domain-secret, ports, domain-testcase, memo, workflowfile]
    canUse: [libraries]
  cli:
    mayDependOn: [domain, domain-workflow, domain-run, ports, catalog, cli-acpcmd, cli-diagram, cli-editors, cli-terminal, doctor, engine, runs, tester, text-markdown]
    canUse: [libraries]
  cli-acpcmd:
    mayDependOn: [domain, domain-credential, domain-workflow, domain-run, ports, acp, acp-bridge, acp-check, acp-client, acp-mock, acp-proxy, acp-trace, acp-transport, chat, cli-terminal, engine, session]
    canUse: [libraries]
  cli-diagram:
    mayDependOn: [domain-workflow, domain-run]
  cli-editors:
    mayDependOn: [domain, ports]
    canUse: [libraries]
  cli-terminal:
    mayDependOn: [domain, domain-workflow, domain-run, domain-secret, ports, runs]
    canUse: [libraries]
  awftest:
    mayDependOn: [domain-run, ports, acp-wording, engine, evaluation, operations, process, runs, session, store, workspace]
    canUse: [libraries]
  main:
    anyProjectDeps: true
