version: 1
id: version-unknown
title: A version is newer than any that hopcheck knows
severity: note
select: $['clusters','workloads'][?(@.version_unknown)]
explain: version_unknown
message: "{summary.version_unknown}"
description: |
  hopcheck carries a table of the images and Karpenter releases that each Kubernetes version needs, and uses no network.
  For a newer version it leaves those checks out, and says so here. It still compares the versions that you wrote with
  each other. A Cluster Autoscaler chart that is too new for the table is mentioned too.

  ## Remedy

  Upgrade hopcheck. Until then, check Karpenter's compatibility matrix and your pinned images yourself.
