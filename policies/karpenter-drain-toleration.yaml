version: 1
id: karpenter-drain-toleration
title: A storage or network agent does not tolerate Karpenter's disruption taint
severity: warning
select: $.workloads[?(@.drain_toleration)]
explain: drain_toleration
message: "{title} will be evicted while Karpenter is still draining its node"
fix: [toleration]
description: |
  Karpenter taints a node with `karpenter.sh/disrupted:NoSchedule`, then evicts every pod that does not tolerate that.
  A CSI node plugin or a CNI agent must stay to the end, or volumes are left attached. The EBS CSI node plugin and the
  Cilium agent tolerate the taint by default, so the rule fires only on an override that loses the toleration, or that
  names the older key `karpenter.sh/disruption` alone.

  ## Example

  ```yaml
  node:
    tolerateAllTaints: false # in an EBS CSI chart before 2.36.0
  ```

  ## Remedy

  Remove the override, or add this toleration as `hopcheck fix` does. Other DaemonSets do not need it.

  ```yaml
  - key: karpenter.sh/disrupted
    operator: Exists
    effect: NoSchedule
  ```
