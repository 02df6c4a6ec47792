version: 1
id: launch-template-stale-version
title: The template's IMDS settings change, but the group stays on an older version
severity: warning
select: $.nodes[?(@.stale_template_version)]
explain: stale_template_version
message: the launch template's new IMDS settings will not reach these nodes
fix: [launch-template]
description: |
  Each edit to a launch template makes a new version. A group that names a version by number, or follows a default
  version that never advances, keeps its old settings although the apply succeeds.

  ## Example

  ```hcl
  launch_template {
    id      = aws_launch_template.nodes.id
    version = "1"
  }
  ```

  ## Remedy

  Set `version = aws_launch_template.nodes.latest_version`, or use `default_version` with
  `update_default_version = true` on the template. The change rolls the nodes. On a managed group avoid `"$Latest"`:
  EKS reads it back as a number, so every plan shows a change.
