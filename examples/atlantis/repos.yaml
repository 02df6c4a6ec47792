# Start the server with --repo-config=repos.yaml --enable-policy-checks.
repos:
  - id: /.*/
    workflow: hopcheck-block
    policy_check: true
    custom_policy_check: true
    # These two let a repository's atlantis.yaml choose the workflow that only advises. Remove them to enforce.
    allowed_overrides: [workflow, policy_check]
    allowed_workflows: [hopcheck-block, hopcheck-advise]

policies:
  owners:
    users: [YOUR-PLATFORM-ADMIN] # who may comment: atlantis approve_policies
  policy_sets:
    # Atlantis before 0.38 calls every custom result "Custom", and counts only results named after a set.
    - name: Custom
      path: unused
      source: local

workflows:
  # Blocks atlantis apply. Atlantis reads the verdict from the text, and loses the text if the step exits non-zero.
  hopcheck-block:
    policy_check:
      steps:
        - show
        - run: |
            hopcheck check "$SHOWFILE" --source "$DIR" --format atlantis ||
              echo "FAIL hopcheck: 1 failure: hopcheck could not run"

  # Adds the report to the plan comment, and blocks nothing.
  hopcheck-advise:
    plan:
      steps:
        - init
        - plan
        - show
        - run: hopcheck check "$SHOWFILE" --source "$DIR" --format atlantis
