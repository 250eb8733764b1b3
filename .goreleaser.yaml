version: 2
project_name: warmtop

before:
  hooks:
    - sh -c 'mkdir -p completions && for shell in bash zsh fish powershell; do go run . completion $shell > completions/warmtop.$shell; done'

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, LICENSE, completions/*, docs/*.md, docs/images/*]

checksum:
  name_template: checksums.txt

changelog:
  disable: true
