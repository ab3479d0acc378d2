version: "2"
run:
  build-tags: [cluster, slow]
  timeout: 15m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, lll, misspell, nilerr, revive, unconvert, unparam]
  settings:
    lll:
      line-length: 120
      tab-width: 4
    misspell:
      ignore-rules: [analyse, analysed]
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
    goimports:
      local-prefixes: [github.com/weir-sidecar/weir]
