version: 1
id: launch-template-conflict
title: EKS would refuse this node group with its launch template
severity: error
escalate:
  when: "@.severity.template_conflict == 'warning'"
  to: warning
select: $.nodes[?(@.template_conflict)]
explain: template_conflict
message: "{summary.template_conflict}"
fix: [launch-template, edit]
description: |
  The plan succeeds and the apply fails. If the group is being replaced, the old one may be gone by then. Only
  arguments that the configuration sets count.

  ## Example

  ```hcl
  resource "aws_eks_node_group" "general" {
    disk_size = 100

    launch_template {
      id      = aws_launch_template.nodes.id
      version = aws_launch_template.nodes.latest_version
    }
  }
  ```

  ## Remedy

  | EKS refuses | Instead |
  |---|---|
  | `disk_size` on the group | `block_device_mappings` in the template |
  | `remote_access` on the group | `key_name` and a security group in the template |
  | Instance types on both | Keep them on one |
  | `ami_type`, `version` or `release_version` with the template's `image_id` | Leave them out |
  | A subnet, instance profile, spot request, shutdown behaviour or hibernation in the template | Remove it; the group sets subnets, role and capacity type |
  | Security groups on both the instance and its interface | Keep them on one |
  | User data in the wrong format, without `image_id` | MIME multipart for Amazon Linux, TOML for Bottlerocket |
  | A NodeConfig outside a MIME archive, without `image_id` (`likely`) | A part of type `application/node.eks.aws` |
  | Bottlerocket's TOML with a table twice, on any kind of nodes | One heading; the module writes `[settings.kubernetes]` itself |

  `hopcheck fix` moves the disk size and the SSH key into the template.
