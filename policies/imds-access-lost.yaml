version: 1
id: imds-access-lost
title: A default takes IMDS away from pods that reach it today
severity: error
select: $.nodes[?(@.verdict == 'access-lost')]
explain: verdict
message: "pods on these nodes will lose access to IMDS, {why_lost}"
fix: [launch-template]
description: |
  Pods reach IMDS today. After this change some will not, and nothing in your code asks for that. Either running nodes
  become blocked, or the cluster gets its first blocked nodes. The usual causes are a move to AL2023, version 21 of
  `terraform-aws-modules/eks` and Karpenter's v1 API.

  No workload that hopcheck found relies on IMDS. But any application that uses the node role will fail, and most are
  deployed outside Terraform. New nodes are not reported if a `NoSchedule` or `NoExecute` taint of their own keeps
  today's pods off them.

  You also get this error, as `likely`, for closing nodes on purpose while a
  [snapshot](../observe.md#what-only-a-snapshot-shows) shows that their role recently called a service such as SQS.

  ## Example

  ```diff
   resource "aws_eks_node_group" "general" {
  -  ami_type = "AL2_x86_64"
  +  ami_type = "AL2023_x86_64_STANDARD"
   }
  ```

  ## Remedy

  `hopcheck fix` keeps the hop limit at 2. If no pod there needs IMDS, make the change a choice: set the hop limit to 1
  yourself, or list the address under `no_imds_needed` in `hopcheck.toml`. If the evidence is a snapshot, only
  `no_imds_needed` clears the error.
