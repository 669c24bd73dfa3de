version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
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
    # Imports point one way: schema, row, dialect, spreadsheetdb, sync, render,
    # pipeline. Only the location package knows the concrete engines.
    depguard:
      rules:
        schema:
          list-mode: strict
          files: ["${base-path}/schema/*.go", "!$test"]
          allow: [$gostd]
        row:
          files: ["${base-path}/row/*.go", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/dialect
        below-spreadsheetdb:
          files: ["${base-path}/row/*.go", "${base-path}/dialect/**", "!${base-path}/dialect/dialecttest/**", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/spreadsheetdb
            - pkg: github.com/schemactl/schemactl/sync
        below-sync:
          files: ["${base-path}/spreadsheetdb/**", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/sync
        below-render:
          files: ["${base-path}/row/*.go", "${base-path}/dialect/**", "${base-path}/spreadsheetdb/**", "${base-path}/sync/*.go", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/render
            - pkg: github.com/schemactl/schemactl/location
            - pkg: github.com/schemactl/schemactl/pipeline
        below-pipeline:
          files: ["${base-path}/render/**", "${base-path}/location/*.go", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/pipeline
        no-engines:
          files: ["${base-path}/spreadsheetdb/**", "${base-path}/sync/*.go", "${base-path}/render/**", "${base-path}/pipeline/**", "${base-path}/command/**", "!$test"]
          deny:
            - pkg: github.com/schemactl/schemactl/dialect/sqlite
            - pkg: github.com/schemactl/schemactl/dialect/postgres
            - pkg: github.com/schemactl/schemactl/dialect/mysql
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
