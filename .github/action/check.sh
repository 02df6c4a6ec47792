#!/usr/bin/env bash
# Writes the annotations, the summary and the reports, then comments on the pull request.
set -euo pipefail

refuse() {
  echo "::error::$1"
  echo "status=incomplete" >>"$GITHUB_OUTPUT"
  exit 2
}

require_boolean() {
  [[ $2 == true || $2 == false ]] || refuse "The input $1 must be true or false."
}

python() {
  "$HOPCHECK_BIN/python" -I -c "$@" | tr -d '\r'
}

# Prints the lines of an input that are not blank, trimmed.
lines_of() {
  local line
  while read -r line; do
    if [[ -n $line ]]; then printf '%s\n' "$line"; fi
  done <<<"${1//$'\r'/}"
}

require_boolean comment "$INPUT_COMMENT"
require_boolean fail-on-unchecked "${INPUT_FAIL_ON_UNCHECKED:=false}"
require_boolean render "${INPUT_RENDER:=true}"
require_boolean changed-only "${INPUT_CHANGED_ONLY:-true}"

# A name that exists is no glob. A glob that matches nothing is passed on, so that hopcheck reports it.
paths=()
while read -r pattern; do
  if [[ -e $pattern ]]; then
    paths+=("$pattern")
    continue
  fi
  while IFS= read -r path; do
    paths+=("$path")
  done < <(python 'import glob, sys
print(*sorted(glob.glob(sys.argv[1], recursive=True)) or sys.argv[1:], sep="\n")' "$pattern")
  # The comment must keep its name when a glob matches other files.
  : "${INPUT_KEY:=$(git rev-parse --show-prefix 2>/dev/null)$(lines_of "$INPUT_PATHS" | paste -sd, -)}"
done < <(lines_of "$INPUT_PATHS")
((${#paths[@]})) || paths=(.)

arguments=()
while read -r argument; do
  arguments+=("$argument")
  # A base among the arguments takes the place of the request's.
  if [[ $argument == --base || $argument == --base=* ]]; then INPUT_BASE=none; fi
done < <(lines_of "$INPUT_ARGUMENTS")
while read -r file; do
  arguments+=("--observed=$file")
done < <(lines_of "${INPUT_OBSERVED:-}")
if [[ -n $INPUT_FAIL_ON ]]; then arguments+=("--fail-on=$INPUT_FAIL_ON"); fi
if [[ $INPUT_FAIL_ON_UNCHECKED == true ]]; then arguments+=(--fail-on-unchecked); fi
if [[ $INPUT_RENDER == true ]] && command -v helm >/dev/null; then arguments+=(--render); fi

# The branch comes before the event's commit, which lags once the branch has moved on.
candidates=()
if [[ -n ${INPUT_BASE:-} ]]; then
  [[ $INPUT_BASE == none ]] || candidates=("$INPUT_BASE")
elif [[ $GITHUB_EVENT_NAME =~ ^(pull_request|pull_request_target|merge_group)$ ]]; then
  candidates=("${GITHUB_BASE_REF:-}" "$(python 'import json, sys
event = json.load(sys.stdin.buffer)
print(event.get("pull_request", {}).get("base", {}).get("sha") or event.get("merge_group", {}).get("base_sha", ""))' \
    <"$GITHUB_EVENT_PATH")")
fi

base='' notice=''
if ((${#candidates[@]})); then
  if ! base=$(bash "$GITHUB_ACTION_PATH/.github/action/base.sh" "${candidates[@]}"); then
    notice="The base could not be fetched. Check out with git, and give the token the permission to read contents."
  elif [[ -z ${INPUT_BASE:-} ]] && git merge-base --is-ancestor HEAD "$base"; then
    base='' notice="The checkout holds none of the commits of this request. Check out its head."
  fi
fi
if [[ -n $notice ]]; then
  notice="Not compared with the base, so lost IMDS access may go unseen, and older findings count too. $notice"
  echo "::warning title=hopcheck has no base::$notice"
  printf '> [!WARNING]\n> %s\n' "$notice" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
fi

if [[ -z ${INPUT_CHANGED_ONLY:-} ]]; then
  INPUT_CHANGED_ONLY=true
  for path in "${paths[@]}"; do
    [[ -d $path ]] || INPUT_CHANGED_ONLY=false
  done
fi
if [[ -n $base ]]; then
  arguments+=("--base=$base")
  if [[ $INPUT_CHANGED_ONLY == true ]]; then arguments+=(--changed-only); fi
fi
arguments+=(-- "${paths[@]}")

report=$(mktemp -d "$RUNNER_TEMP/hopcheck.XXXXXX")/hopcheck
code=0
"$HOPCHECK_BIN/hopcheck" check --format github --output "terminal=$report.txt" \
  --output "json=$report.json" --output "sarif=$report.sarif" "${arguments[@]}" || code=$?

[[ -s $report.json ]] || refuse "hopcheck wrote no report. The log has the cause."
status=$(python 'import json, sys; print(json.load(sys.stdin)["status"])' <"$report.json")
printf 'status=%s\njson=%s\nsarif=%s\n' "$status" "$report.json" "$report.sarif" >>"$GITHUB_OUTPUT"
echo "::group::The full report"
cat "$report.txt"
echo "::endgroup::"

if [[ $INPUT_COMMENT == true && $GITHUB_EVENT_NAME =~ ^pull_request(_target)?$ ]]; then
  # With a read-only token it would write the annotations and the summary a second time.
  GITHUB_STEP_SUMMARY='' "$HOPCHECK_BIN/hopcheck" comment github --exit-zero --notice="$notice" \
    --key="$INPUT_KEY" --author "$INPUT_AUTHOR" "${arguments[@]}" >/dev/null || code=$((code ? code : 2))
fi
exit "$code"
