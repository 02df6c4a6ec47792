name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write # to attach the files

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - name: Build
        run: |
          python -m pip install --quiet build
          python -m build
      - name: Check that the wheel installs, and has the tag's version
        working-directory: ${{ runner.temp }}
        run: |
          python -m venv installed
          installed/bin/pip install --quiet "$GITHUB_WORKSPACE"/dist/*.whl
          test "$(installed/bin/hopcheck --version)" = "hopcheck ${GITHUB_REF_NAME#v}"
      - name: Attach the wheel and the source distribution
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        # A release that was made on the site has pushed the tag, and exists already.
        run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1 ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/* --clobber
