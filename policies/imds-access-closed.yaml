version: 1
id: imds-access-closed
title: This change takes IMDS away from running pods, by choice
severity: warning
select: $.nodes[?(@.access_closed)]
explain: access_closed
message: this change takes IMDS away from the pods that run on these nodes
description: |
  Pods reach IMDS today, and the change closes it on purpose: it lowers the hop limit to 1, or requires tokens at hop
  limit 1. That is good hardening once no pod needs IMDS. No workload that hopcheck knows will break, but one of your
  own applications may use the node role. The finding lists the policies on that role which nodes do not need.

  The rule needs a plan, `--base` or a snapshot to know what runs today. Once the change is applied, it is quiet.

  Before you merge, give each pod that uses those policies a role of its own. CloudTrail's events for the node role show
  which calls are still made with it. If no pod uses the node role, say so in `hopcheck.toml`:

  ```toml
  no_imds_needed = ["aws_eks_node_group.general"]
  ```
