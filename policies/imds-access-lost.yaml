version: 1
id: imds-access-lost
title: A default takes IMDS away from pods that reach it today
severity: error
select: $.nodes[?(@.verdict == 'access-lost')]
explain: verdict
message: "pods on these nodes will lose access to IMDS, {why_lost}"
fix: [launch-template]
description: |
  The change blocks IMDS on running nodes, or adds blocked nodes to a cluster whose nodes all reach it, and no line of
  yours asks for that. The usual causes are a move to AL2023, version 21 of `terraform-aws-modules/eks` and Karpenter's
  v1 API. No workload that hopcheck found relies on IMDS, but any application that uses the node role will fail, and most are
  deployed outside Terraform. New nodes take nothing away if they have a `NoSchedule` or `NoExecute` taint that no
  running nodes have.

  Closing nodes on purpose is this error too, as `likely`, when a [snapshot](../observe.md) shows that the node role called a
  service that no component of a node uses, such as SQS, within 30 days before IAM's report.

  ## Example

  ```diff
   resource "aws_eks_node_group" "general" {
  -  ami_type = "AL2_x86_64"
  +  ami_type = "AL2023_x86_64_STANDARD"
   }
  ```

  ## Remedy

  `hopcheck fix` keeps the hop limit at 2. If no pod there needs IMDS, make the change a choice: set the hop limit to 1
  yourself, or list the address under `no_imds_needed` in `hopcheck.toml`. Only the latter overrides IAM's report.
