hopcheck:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH # Code Quality compares with this branch's report
  variables:
    HOPCHECK_PATH: . # or a plan that an earlier job left as an artifact
  before_script:
    - pip install --quiet git+https://github.com/YOUR-ORG/hopcheck
  script:
    - hopcheck check "$HOPCHECK_PATH" --output gitlab=hopcheck-quality.json --output junit=hopcheck-junit.xml
  after_script:
    # GITLAB_TOKEN is a masked variable that holds an access token with the api scope. Forks do not get it.
    - |
      if [ -n "$CI_MERGE_REQUEST_IID" ] && [ -n "$GITLAB_TOKEN" ]; then
        hopcheck comment gitlab "$HOPCHECK_PATH" --exit-zero
      fi
  artifacts:
    when: always
    reports:
      codequality: hopcheck-quality.json
      junit: hopcheck-junit.xml
