version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nilerr
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      # Writes to a terminal or a buffer; results that matter go through a
      # writer whose error is checked.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    lll:
      line-length: 140
      tab-width: 4
    # Imports point one way: schema, row, dialect, spreadsheetdb, sync, render,
    # pipeline, request, job, command. Only the location package knows the concrete
    # engines, and the product never imports the tools that test it.
    depguard:
      rules:
        schema:
          list-mode: strict
          files: ["${base-path}/schema/*.go", "!$test"]
          allow: [$gostd, github.com/schemactl/schemactl/base]
        row:
          files: ["${base-path}/row/**", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/dialect
        below-spreadsheetdb:
          files: ["${base-path}/row/**", "${base-path}/dialect/**", "!${base-path}/dialect/dialecttest/**", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/spreadsheetdb
            - pkg: github.com/schemactl/schemactl/sync
        below-sync:
          files: ["${base-path}/spreadsheetdb/**", "!${base-path}/spreadsheetdb/internal/booktest/**", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/sync
        below-render:
          files:
            - ${base-path}/row/**
            - ${base-path}/dialect/**
            - ${base-path}/spreadsheetdb/**
            - ${base-path}/sync/**
            - "!${base-path}/spreadsheetdb/internal/booktest/**"
            - "!$test"
          deny:
            - pkg: github.com/schemactl/schemactl/render
            - pkg: github.com/schemactl/schemactl/location
            - pkg: github.com/schemactl/schemactl/pipeline
        below-pipeline:
          files: ["${base-path}/render/**", "${base-path}/location/**", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/pipeline
        below-request:
          files: ["${base-path}/pipeline/*.go", "${base-path}/pipeline/step/**", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/request
            - pkg: github.com/schemactl/schemactl/command
        no-engines:
          files:
            - ${base-path}/spreadsheetdb/**
            - ${base-path}/sync/**
            - ${base-path}/render/**
            - ${base-path}/pipeline/**
            - ${base-path}/request/**
            - ${base-path}/command/**
            - "!${base-path}/spreadsheetdb/internal/booktest/**"
            - "!$test"
          deny:
            - pkg: github.com/schemactl/schemactl/dialect/sqlite
            - pkg: github.com/schemactl/schemactl/dialect/postgres
            - pkg: github.com/schemactl/schemactl/dialect/mysql
        no-tools:
          files: ["$all", "!${base-path}/internal/**", "!${base-path}/**/*test/**", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/internal
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A function literal must have the signature of the type that it is given to.
      - linters: [unparam]
        text: '\$\d+ - result'

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt
