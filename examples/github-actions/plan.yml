# Checks the plan of the root in infra/. A plan adds the true values and the settings before the change.
name: plan

on: pull_request

permissions:
  actions: read # for code scanning in a private repository
  contents: read
  id-token: write # for the AWS role
  pull-requests: write
  security-events: write # for code scanning

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_PLAN_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false
      - name: Plan
        working-directory: infra
        run: |
          terraform init -input=false
          terraform plan -input=false -out=tfplan
          terraform show -json tfplan > plan.json
      - id: hopcheck
        uses: YOUR-ORG/hopcheck@v0.3.0
        with:
          working-directory: infra
          paths: plan.json
      # Leave this step out where code scanning is not enabled.
      - if: ${{ !cancelled() && steps.hopcheck.outputs.sarif != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.hopcheck.outputs.sarif }}
          category: hopcheck-infra
