version: 1
id: vpc-cni-too-old
title: The VPC CNI is too old for AL2023
severity: warning
select: $.nodes[?(@.vpc_cni_too_old)]
explain: vpc_cni_too_old
message: "{summary.vpc_cni_too_old}"
description: |
  AWS supports AL2023 nodes from version 1.16.2 of the VPC CNI. hopcheck reads the version of the add-on, of the Helm
  chart or of the DaemonSet's image. It cannot see a CNI that the configuration does not manage.

  ## Remedy

  Upgrade the VPC CNI, and apply that before you move any node to AL2023.
