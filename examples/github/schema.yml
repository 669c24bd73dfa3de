# Copy this to .github/workflows/. It expects the schema in schema/, the schemactl.yaml beside
# this file at the top of the repository, and a secret DATABASE_URL for a user who can only read.
name: Schema

on:
  pull_request:
    paths: [schema/**, schemactl.yaml]
  schedule:
    - cron: "17 6 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  # Where your clone of schemactl is. Pin a commit that you trust.
  SCHEMACTL_REPOSITORY: ${{ vars.SCHEMACTL_REPOSITORY }}
  SCHEMACTL_REF: ${{ vars.SCHEMACTL_REF }}

jobs:
  # The plan is made against the base of the pull request, so this job needs no database and no secret.
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest # it has PostgreSQL's programs, from which schemactl starts a private server
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install schemactl
        run: |
          git clone --quiet "$SCHEMACTL_REPOSITORY" "$RUNNER_TEMP/schemactl"
          cd "$RUNNER_TEMP/schemactl"
          git checkout --quiet "$SCHEMACTL_REF"
          go install ./cmd/schemactl
      - name: Plan
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          schemactl diff --env review --target "git:$BASE:schema/" --format markdown > "$RUNNER_TEMP/plan.md"
          cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
      - name: Post the plan
        # A pull request from a fork gets no right to comment; its plan is in the job's summary.
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/plan.md" --edit-last --create-if-none
      - name: Refuse a plan that loses data
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: schemactl diff --env review --target "git:$BASE:schema/" --deny loses-data

  drift:
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - name: Install schemactl
        run: |
          git clone --quiet "$SCHEMACTL_REPOSITORY" "$RUNNER_TEMP/schemactl"
          cd "$RUNNER_TEMP/schemactl"
          git checkout --quiet "$SCHEMACTL_REF"
          go install ./cmd/schemactl
      - name: Check that production is as the repository says
        env:
          DATABASE_URL: ${{ secrets.DATABASE_URL }}
        run: schemactl diff --env production --exit-code --format markdown >> "$GITHUB_STEP_SUMMARY"
