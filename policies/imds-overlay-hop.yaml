version: 1
id: imds-overlay-hop
title: An overlay network needs hop limit 3
severity: warning
select: $.nodes[?(@.overlay_too_far)]
explain: overlay_too_far
message: hop limit {hop_limit} is too low for pods to reach IMDS through the overlay network
affects: workloads
fix: [launch-template]
description: |
  A pod on the VPC CNI is one hop behind its node, so a limit of 2 is enough. An overlay network, such as Cilium in
  tunnel mode, adds another hop. The rule fires when a workload that relies on IMDS can run on such nodes. If no
  such workload can, their verdict is `behind-overlay`, and there is no finding.

  ## Remedy

  `hopcheck fix --strategy launch-template` raises the limit to 3. Or give the workload its own role, so that it does
  not need IMDS.
