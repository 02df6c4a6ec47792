#!/usr/bin/env bash
# Writes the annotations, the summary and the reports, then comments on the pull request.
set -euo pipefail

if [[ $INPUT_COMMENT != true && $INPUT_COMMENT != false ]]; then
  echo "::error::The input comment must be true or false."
  exit 2
fi

arguments=()
add_lines() {
  local line
  while read -r line; do
    if [[ -n $line ]]; then arguments+=("$line"); fi
  done <<<"${1//$'\r'/}"
}
add_lines "${INPUT_FAIL_ON:+--fail-on=$INPUT_FAIL_ON}"
add_lines "$INPUT_ARGUMENTS"
arguments+=(--)
add_lines "$INPUT_PATHS"

report=$(mktemp -d "$RUNNER_TEMP/hopcheck.XXXXXX")/hopcheck
code=0
"$HOPCHECK_BIN/hopcheck" check --format github --output "terminal=$report.txt" \
  --output "json=$report.json" --output "sarif=$report.sarif" "${arguments[@]}" || code=$?

if [[ ! -s $report.json ]]; then
  echo "status=incomplete" >>"$GITHUB_OUTPUT"
  exit 2
fi
status=$("$HOPCHECK_BIN/python" -I -c 'import json, sys; print(json.load(sys.stdin)["status"])' <"$report.json")
printf 'status=%s\njson=%s\nsarif=%s\n' "$status" "$report.json" "$report.sarif" >>"$GITHUB_OUTPUT"
echo "::group::The full report"
cat "$report.txt"
echo "::endgroup::"

if [[ $INPUT_COMMENT == true && $GITHUB_EVENT_NAME =~ ^pull_request(_target)?$ ]]; then
  # With a read-only token it would write the annotations and the summary a second time.
  GITHUB_STEP_SUMMARY='' "$HOPCHECK_BIN/hopcheck" comment github --exit-zero \
    --key "$INPUT_KEY" --author "$INPUT_AUTHOR" "${arguments[@]}" >/dev/null || code=$((code ? code : 2))
fi
exit "$code"
