# `goreleaser release --snapshot --clean` writes the packages to dist/.
version: 2
project_name: schemactl

before:
  hooks:
    - go run -ldflags "-X github.com/schemactl/schemactl/command.version={{ .Version }}" ./internal/manual build

builds:
  - &program
    id: schemactl
    main: ./cmd/schemactl
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/schemactl/schemactl/command.version={{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *program
    id: schemactl-temporal
    main: ./cmd/schemactl-temporal
    binary: schemactl-temporal
    ldflags:
      - -s -w -X github.com/schemactl/schemactl/temporal.release={{ .Version }}

archives:
  - id: schemactl
    ids: [schemactl]
    formats: [tar.gz]
    format_overrides: &zip
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - LICENSE
      - src: build/NOTICES.txt
        strip_parent: true
      - README.md
      - CHANGELOG.md
      - docs
      - examples
      - src: build/completions
        dst: completions
      - src: build/man
        dst: man
  - id: schemactl-temporal
    ids: [schemactl-temporal]
    name_template: "schemactl-temporal_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides: *zip
    wrap_in_directory: true
    files:
      - LICENSE
      - src: build/temporal/NOTICES.txt
        strip_parent: true

nfpms:
  - id: schemactl
    ids: [schemactl]
    formats: [deb, rpm]
    description: Sync schemas and load rows between workbooks, SQLite, PostgreSQL and MySQL
    maintainer: The schemactl authors
    license: MIT
    section: database
    contents:
      - src: build/completions/schemactl.bash
        dst: /usr/share/bash-completion/completions/schemactl
      - src: build/completions/schemactl.fish
        dst: /usr/share/fish/vendor_completions.d/schemactl.fish
      - src: build/completions/_schemactl
        dst: /usr/share/zsh/vendor-completions/_schemactl
        packager: deb
      - src: build/completions/_schemactl
        dst: /usr/share/zsh/site-functions/_schemactl
        packager: rpm
      - src: build/man/*.1.gz
        dst: /usr/share/man/man1/
      - src: LICENSE
        dst: /usr/share/doc/schemactl/copyright
      - src: build/NOTICES.txt
        dst: /usr/share/doc/schemactl/NOTICES.txt
  - id: schemactl-temporal
    ids: [schemactl-temporal]
    package_name: schemactl-temporal
    formats: [deb, rpm]
    description: Run schemactl's pipelines on many machines, with Temporal
    maintainer: The schemactl authors
    license: MIT
    section: database
    contents:
      - src: LICENSE
        dst: /usr/share/doc/schemactl-temporal/copyright
      - src: build/temporal/NOTICES.txt
        dst: /usr/share/doc/schemactl-temporal/NOTICES.txt

# CHANGELOG.md is the record of changes.
changelog:
  disable: true
