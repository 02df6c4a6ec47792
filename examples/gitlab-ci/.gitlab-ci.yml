# Compares each merge request with its base, and fails only on what the request introduces.
hopcheck:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # Code Quality compares with this branch's report. It has no base, so its older findings must not stop it.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      allow_failure: true
  variables:
    HOPCHECK_PATH: . # or a plan that an earlier job left as an artifact
  before_script:
    - pip install --quiet git+https://github.com/YOUR-ORG/hopcheck@v0.3.0
  script:
    # This sets "$@" to the arguments. The base is an ancestor of the checkout, so its own history is all that is fetched.
    - &arguments |
      set -- "$HOPCHECK_PATH"
      notice=""
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
      has_base() { git merge-base "$base" HEAD >/dev/null 2>&1; }
      if [ -n "$CI_MERGE_REQUEST_IID" ]; then
        has_base || git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)" || true
        if has_base; then
          set -- "$@" --base "$base"
          if [ -d "$HOPCHECK_PATH" ]; then set -- "$@" --changed-only; fi
        else
          notice="Not compared with the base, so lost IMDS access may go unseen, and older findings count too."
          notice="$notice The base could not be fetched. Set the variable GIT_DEPTH to 0."
          printf '\033[1;33mWARNING: %s\033[0m\n' "$notice"
        fi
      fi
    # Code Quality gets every finding, since it would show one that is left out as fixed.
    - hopcheck check "$HOPCHECK_PATH" --format gitlab --output hopcheck-quality.json --exit-zero 2>/dev/null
    - hopcheck check "$@" --output junit=hopcheck-junit.xml
  after_script:
    - *arguments
    # GITLAB_TOKEN is a masked variable that holds an access token with the api scope. Forks do not get it.
    - |
      if [ -n "$CI_MERGE_REQUEST_IID" ] && [ -n "$GITLAB_TOKEN" ]; then
        hopcheck comment gitlab "$@" --notice "$notice" --exit-zero
      fi
  artifacts:
    when: always
    reports:
      codequality: hopcheck-quality.json
      junit: hopcheck-junit.xml
