version: 1
id: imds-undetermined
title: The inputs do not show whether pods reach IMDS or need it
severity: warning
select: $.nodes[?(@.verdict == 'undetermined')]
explain: verdict
message: "{open_question}"
description: |
  Either an IMDS setting of these nodes is unknown, or they are blocked and it is unknown whether a workload there
  relies on IMDS. hopcheck does not guess. The finding names the value and the input that would supply it.

  ## Example

  ```hcl
  variable "hop_limit" {}

  resource "aws_launch_template" "nodes" {
    metadata_options {
      http_tokens                 = "required"
      http_put_response_hop_limit = var.hop_limit
    }
  }
  ```

  ## Remedy

  | What is unknown | What to give hopcheck |
  |---|---|
  | A variable | `--var`, `--var-file`, or `[[roots]]` in `hopcheck.toml` |
  | A value from a data source | The plan: `hopcheck check plan.json` |
  | Which template a planned group uses | The source: `--source DIR` |
  | An image id, or a launch template that is kept elsewhere | [Evidence from your account](../observe.md): `--observed FILE` |
  | A template or a role in another root | Both roots in one check |
