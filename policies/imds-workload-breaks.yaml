version: 1
id: imds-workload-breaks
title: A workload relies on IMDS and can run on nodes that block it
severity: error
select: $.nodes[?(@.verdict == 'workload-breaks')]
explain: verdict
message: "{harm}"
affects: workloads
fix: [launch-template, identity]
description: |
  With tokens required and a hop limit of 1, the reply that carries the IMDS token expires before it reaches a pod. A
  workload that takes its credentials, region or VPC id from IMDS then fails, often with `no EC2 IMDS role found`. The
  rule fires once for each blocked node source, and names every such workload that can be scheduled there.

  ## Example

  AL2023 without a launch template has hop limit 1, and this add-on has no role of its own:

  ```hcl
  resource "aws_eks_node_group" "general" {
    ami_type = "AL2023_x86_64_STANDARD"
    # ...
  }

  resource "aws_eks_addon" "ebs_csi" {
    addon_name = "aws-ebs-csi-driver"
    # ...
  }
  ```

  ## Remedy

  - `hopcheck fix --strategy identity` gives the workload its own role and the values that it lacks. The nodes stay
    closed, which is the safer end state.
  - `hopcheck fix --strategy launch-template` raises the hop limit to 2. Every pod on those nodes can then use the node
    role. Adding a template replaces a managed group, and editing one rolls its nodes.

  If the workload gets its role in another root, check both roots together.

  Checkov's CKV_AWS_341 fails any hop limit above 1, so [skip it](../fixes.md#checkovs-ckv_aws_341) if you raise it.
