version: 1
id: node-group-downtime
title: The change destroys a running group before its successor exists
severity: warning
select: $.nodes[?(@.destroyed_first)]
explain: destroyed_first
message: "{summary.destroyed_first}"
fix: [create-first]
description: |
  Terraform replaces a group when its `ami_type`, instance types, disk size or launch template changes, and by default
  destroys the old one first. No other node source of the cluster can take the pods, so they wait until the new nodes
  are ready. The rule needs to know what runs today, so it takes a plan or `--base`.

  Deleting a cluster's last nodes while the cluster stays is reported too. So is destroying the last managed group with a
  role that other nodes share through `aws-auth`: EKS removes that row, and those nodes turn NotReady.

  Other nodes can take the pods if they keep running, have the same operating system and architecture, have no taint
  that this group lacks, and fit the selectors of the known workloads. Their spare capacity is not checked.

  ## Example

  ```diff
   resource "aws_eks_node_group" "general" {
     node_group_name = "general"
  -  ami_type        = "AL2_x86_64"
  +  ami_type        = "AL2023_x86_64_STANDARD"
   }
  ```

  ## Remedy

  `hopcheck fix` sets `create_before_destroy`, and turns the name into a prefix so that both groups can exist. If
  something selects the group by name, add the new group under another name, drain the old one, and then remove it.
