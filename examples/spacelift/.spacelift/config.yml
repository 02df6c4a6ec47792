version: "1"

stack_defaults:
  after_plan:
    - python3 -m venv /tmp/hopcheck
    - /tmp/hopcheck/bin/pip install --quiet git+https://github.com/YOUR-ORG/hopcheck@v0.3.0
    - terraform show -json spacelift.plan > hopcheck-plan.json
    # With --exit-zero the run goes on to the plan policy, which gives the verdict.
    - /tmp/hopcheck/bin/hopcheck check hopcheck-plan.json --source . --exit-zero --output json=hopcheck.custom.spacelift.json
    - rm hopcheck-plan.json
