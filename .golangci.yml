version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard: # Imports go one way.
      rules:
        below-report:
          files: ["${config-path}/policies/**", "${config-path}/reference/**", "${config-path}/scenarios/**", "${config-path}/sim/**", "!**/sim/conformtest/**", "!$test"]
          deny: [{pkg: github.com/limitrig/limitrig/report}]
        below-sim:
          files: ["${config-path}/policies/**", "${config-path}/reference/**", "${config-path}/scenarios/**", "!$test"]
          deny: [{pkg: github.com/limitrig/limitrig/sim}]
        below-scenarios:
          files: ["${config-path}/policies/**", "${config-path}/reference/**", "!$test"]
          deny: [{pkg: github.com/limitrig/limitrig/scenarios}]
        below-reference:
          files: ["${config-path}/policies/**", "${config-path}/scenarios/**", "!$test"]
          deny: [{pkg: github.com/limitrig/limitrig/reference}]
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
    - goimports
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
