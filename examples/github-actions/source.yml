# Checks the Terraform source of each pull request. It needs neither Terraform nor AWS credentials.
name: hopcheck

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  hopcheck:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false
      # It fetches the base of the pull request itself, and compares with it.
      - uses: YOUR-ORG/hopcheck@v0.3.0
        with:
          changed-only: true # findings that the base has already fail nothing, so no baseline is needed
