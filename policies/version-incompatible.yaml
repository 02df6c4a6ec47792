version: 1
id: version-incompatible
title: The versions of a cluster, its nodes and its controllers do not fit together
severity: error
escalate:
  when: "@.severity.version_incompatible == 'warning'"
  to: warning
select: $['clusters','nodes','workloads'][?(@.version_incompatible)]
explain: version_incompatible
message: "{summary.version_incompatible}"
fix: [edit]
description: |
  These plan cleanly. They fail during the apply, or when the next node is needed.

  | Cause | Severity |
  |---|---|
  | The cluster rises by two minor versions or more | Error on a plan. Warning with `--base`, which may be stale |
  | The cluster goes back | Warning for one minor version, error for more |
  | A group's `version`, eksctl's `releaseVersion`, an image's path or name, or kube-proxy is ahead of the cluster, or more than three behind | Error |
  | One of those is behind by less | Warning |
  | A managed group is created or replaced at another version than the cluster's | Error |
  | The cluster is upgraded, and a group has no `version` or keeps its AMI id | Warning |
  | A Karpenter alias is older than the first image for the cluster's version | Error if it predates that Kubernetes release, else warning |
  | Karpenter is too old for the cluster | Warning. Error for 1.1.0 and 1.1.1, which panic |
  | Objects use an API that the installed Karpenter no longer serves | Error. Warning for a file that may be a leftover |
  | A `v1` object keeps `WhenUnderutilized`, `amiFamily: Ubuntu` or `nodeClassRef.apiVersion`, or its `disruption` lacks `consolidateAfter` | Error |
  | A `v1` NodePool keeps `kubelet` or `disruption.expireAfter` | Warning |
  | Cluster Autoscaler is of another minor version than the cluster | Warning. Error for 1.35 or later on a cluster below 1.34 |
  | Its image needs a right that its chart does not give | Error for `volumeattachments`, warning for `resourceslices` |

  hopcheck judges only the versions that you wrote. It skips a chart without a version, and an argument under
  `ignore_changes`. Without `image.tag`, the version of the Cluster Autoscaler chart decides its image.

  ## Example

  ```diff
   resource "aws_eks_cluster" "main" {
  -  version = "1.33"
  +  version = "1.34"
   }

   resource "aws_eks_node_group" "general" {
     version = "1.30"
   }
  ```

  ## Remedy

  Upgrade Karpenter first, then the cluster by one minor version, then the nodes, kube-proxy and Cluster Autoscaler.
  `hopcheck fix` writes a group's version, the version in an image's path, a pool's consolidation, and the autoscaler's
  `image.tag`. If the finding is a warning and the edit would roll nodes, add `--strategy edit`.
