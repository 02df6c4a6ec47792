version: 3
projects:
  - name: production
    dir: production
    workflow: hopcheck-block
  - name: sandbox
    dir: sandbox
    workflow: hopcheck-advise
    policy_check: false
