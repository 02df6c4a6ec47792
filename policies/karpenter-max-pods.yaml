version: 1
id: karpenter-max-pods
title: Karpenter's maxPods does not fit the addresses that the nodes have
severity: warning
select: $.nodes[?(@.max_pods_mismatch)]
explain: max_pods_mismatch
message: "{summary.max_pods_mismatch}"
fix: [max-pods]
description: |
  Karpenter works out how many pods a node holds from its network interfaces, and ignores prefix delegation. With
  prefixes on and `maxPods` unset, a c7g.medium gets 8 pods where 98 fit. A fixed `maxPods` has the opposite fault: on
  an instance type with fewer addresses, pods are scheduled and never get one.

  Prefix delegation is read from the VPC CNI, or from Cilium's `eni.awsEnablePrefixDelegation` where that assigns the
  addresses.

  ## Example

  ```yaml
  apiVersion: karpenter.k8s.aws/v1
  kind: EC2NodeClass
  spec:
    kubelet:
      maxPods: 100 # the pool allows c7g.medium
  ```

  ## Remedy

  Set `maxPods` to what the smallest allowed instance type holds, or narrow the NodePool's requirements to larger types.
  `hopcheck fix --strategy max-pods` sets `maxPods` if no instance type would then run fewer pods than today. Otherwise
  it removes the types with too few addresses from the pool, or shows you a narrower pool.
