version: 1
id: imds-drift
title: Running nodes were opened to IMDS by hand
severity: warning
select: $.nodes[?(@.drifted)]
explain: drifted
message: "{summary.drifted}"
description: |
  Some running nodes let pods reach IMDS, although their launch template, or your code before this change, blocks it.
  Usually someone ran `aws ec2 modify-instance-metadata-options` to end an outage. The next replacement of the nodes
  undoes that, and the outage returns.

  It needs `--observed`. It is `likely` unless the nodes' launch template version was observed too.

  ## Remedy

  Find the pod that needed IMDS, and give it a role of its own. Until then, put the higher hop limit in the code.
