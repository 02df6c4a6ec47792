name: hopcheck
description: Find the EKS pods that a Terraform change cuts off from the EC2 metadata service, and suggest the patch.
branding:
  icon: git-pull-request
  color: orange

inputs:
  paths:
    description: Plans, folders or files to check, one on each line. Globs such as plans/**/*.json are expanded.
    default: .
  working-directory:
    description: The folder in which hopcheck runs.
    default: .
  fail-on:
    description: The lowest severity that fails the step (error, warning or note). By default the configuration decides.
    default: ""
  fail-on-unchecked:
    description: Whether to fail when something that may hold nodes could not be checked (true or false).
    default: "false"
  base:
    description: The branch or commit to compare with, or none. By default it is the base of the pull request.
    default: ""
  changed-only:
    description: >-
      Whether to report only what the change introduces (true or false). By default it is true where there is a base
      and every path is a folder, and false for plans.
    default: ""
  render:
    description: Whether to render local Helm charts where Helm is installed (true or false).
    default: "true"
  observed:
    description: Snapshots of hopcheck observe, or files of the AWS CLI's JSON, one on each line.
    default: ""
  arguments:
    description: More inputs and filters for hopcheck, one on each line, such as --var-file=prod.tfvars.
    default: ""
  comment:
    description: Whether to comment on the pull request (true or false).
    default: "true"
  key:
    description: The name of the project's comment. By default the checked paths name it.
    default: ""
  github-token:
    description: "A token with the permissions contents: read, for the base, and pull-requests: write."
    default: ${{ github.token }}
  author:
    description: The login of the GitHub App whose token github-token is, such as my-app[bot].
    default: ""

outputs:
  status:
    description: passed, failed or incomplete.
    value: ${{ steps.check.outputs.status }}
  json:
    description: The path of the JSON report.
    value: ${{ steps.check.outputs.json }}
  sarif:
    description: The path of the SARIF report.
    value: ${{ steps.check.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install hopcheck
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/install.sh"

    - name: Run hopcheck
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        HOPCHECK_BIN: ${{ steps.install.outputs.bin }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_FAIL_ON_UNCHECKED: ${{ inputs.fail-on-unchecked }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_CHANGED_ONLY: ${{ inputs.changed-only }}
        INPUT_RENDER: ${{ inputs.render }}
        INPUT_OBSERVED: ${{ inputs.observed }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_AUTHOR: ${{ inputs.author }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/check.sh"
