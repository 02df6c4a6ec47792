version: 1
id: node-role-unreachable
title: Closed nodes have a role with rights that no node needs
severity: note
select: $.nodes[?(@.role_unreachable)]
explain: role_unreachable
message: the node role has rights that no node needs, and pods on these nodes cannot use them
description: |
  You closed IMDS on these nodes, but their role allows more than a node needs, such as reading a queue. Those
  rights were most likely added for an application that hopcheck does not know. Either that application is about to
  fail, or the rights can go.

  The rule leaves out the rights to join the cluster, pull images, run the VPC CNI and the Systems Manager agent, and
  those of a known workload that runs on the host network.

  ## Example

  ```hcl
  resource "aws_iam_role_policy" "orders" {
    role   = aws_iam_role.node.name # its nodes have hop limit 1
    policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "sqs:ReceiveMessage", Resource = "*" }] })
  }
  ```

  ## Remedy

  - If a pod uses the rights, give it a role of its own with Pod Identity or IRSA, and move the policy there.
  - If nothing does, remove the policy.
  - If a program on the host does, list the nodes under `no_imds_needed` in `hopcheck.toml`.
