# `goreleaser release --snapshot --clean` writes the packages to dist/.
version: 2
project_name: schemactl

before:
  hooks:
    - go run -ldflags "-X github.com/schemactl/schemactl/command.version={{ .Version }}" ./internal/manual build

builds:
  - main: ./cmd/schemactl
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w -X github.com/schemactl/schemactl/command.version={{ .Version }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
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

nfpms:
  - formats: [deb, rpm]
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

# CHANGELOG.md is the record of changes.
changelog:
  disable: true
