#!/usr/bin/env bash
# test_dependency_range.sh lowest-direct|highest: runs the tests at one end of the declared versions. Needs uv.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
uv venv -q --python python3 "$scratch"
uv pip install -q --python "$scratch" --resolution "${1:?lowest-direct or highest}" -e '.[dev]'
uv pip list -q --python "$scratch"
"$scratch/bin/pytest" -q -n auto
