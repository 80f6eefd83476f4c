version: "2"
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, gocyclo, misspell, nolintlint, revive, testifylint, unconvert, unparam, usestdlibvars]
  settings:
    gocyclo:
      min-complexity: 20
    misspell:
      ignore-rules: [cancelled, cancelling]
    testifylint:
      disable: [require-error]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
