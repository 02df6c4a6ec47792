#!/usr/bin/env bash
# Installs this copy of hopcheck apart from the job's own Python packages.
set -euo pipefail

venv=$(mktemp -d "$RUNNER_TEMP/hopcheck-venv.XXXXXX")
# Without -I, a venv.py or pip.py in the checked repository would run instead.
"$PYTHON" -I -m venv "$venv"
bin=$venv/bin
[[ -d $bin ]] || bin=$venv/Scripts
"$bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
echo "bin=$bin" >>"$GITHUB_OUTPUT"
