version: 1
id: module-argument-refused
title: This version of the module refuses an argument
severity: error
select: $.modules[?(@.argument_refused)]
explain: argument_refused
message: "{summary.argument_refused}"
description: |
  Terraform cannot plan the root. A call of terraform-aws-modules/eks, or of Cloud Posse's EKS modules, has an argument
  that this version lacks, or gives a list where it wants a map. hopcheck still judges the nodes, as if each renamed
  argument had its new name. Terragrunt silently ignores an old name, so there you get `node-setting-dropped`.

  ## Example

  ```hcl
  module "eks" {
    source          = "terraform-aws-modules/eks/aws"
    version         = "21.19.0"
    cluster_version = "1.33" # kubernetes_version from 21
  }
  ```

  ## Remedy

  | Refused | Instead |
  |---|---|
  | `cluster_version` on 21 | `kubernetes_version` |
  | Other `cluster_*` arguments on 21, except `cluster_tags` | The name without `cluster_` |
  | `*_defaults` on 21 | `merge(defaults, group)` for each group |
  | A list of `taints` or `block_device_mappings` on 21 | A map, with any keys |
  | `manage_aws_auth_configmap` and `aws_auth_*` on 20 | Switch to `API_AND_CONFIG_MAP` first, then use `access_entries` |

  Renaming is not the whole upgrade to 21, whose new defaults roll or replace nodes. Put the version back to 20, and
  `hopcheck fix --strategy eks-module-21` writes all of it. The step from 19 to 20 takes several applies, so it has no patch.
