version: 1
id: imds-disabled
title: The metadata endpoint is off, so nodes cannot join the cluster
severity: error
select: $.nodes[?(@.verdict == 'disabled')]
explain: verdict
message: these nodes cannot join the cluster, because their metadata endpoint is off
fix: [launch-template]
description: |
  A node asks IMDS who and where it is while it boots. nodeadm, `bootstrap.sh`, Bottlerocket and kOps' nodeup all do,
  so with the endpoint off the instance starts and never becomes a node.

  ## Remedy

  Set `http_endpoint = "enabled"`. To keep pods away from IMDS, require tokens and set the hop limit to 1: the node
  itself still gets through. `hopcheck fix` writes the edit.
