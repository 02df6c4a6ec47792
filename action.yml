name: hopcheck
description: Find the EKS pods that a Terraform change cuts off from the EC2 metadata service, and suggest the patch.
branding:
  icon: git-pull-request
  color: orange

inputs:
  paths:
    description: Plans, folders or files to check, one on each line.
    default: .
  working-directory:
    description: The folder in which hopcheck runs.
    default: .
  fail-on:
    description: The lowest severity that fails the step (error, warning or note). By default the configuration decides.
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
    description: "A token with the permission pull-requests: write."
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
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_AUTHOR: ${{ inputs.author }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/check.sh"
