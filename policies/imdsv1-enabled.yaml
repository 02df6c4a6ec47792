version: 1
id: imdsv1-enabled
title: IMDSv1 is allowed by choice
severity: note
select: $.nodes[?(@.imdsv1_chosen)]
explain: imdsv1_chosen
message: these nodes allow IMDSv1, so every pod can use the node role without a token
description: |
  With tokens optional, one plain GET returns the node role's credentials. The hop limit does not stop it, and a
  request forgery in any pod is enough to send it.

  ## Remedy

  Set `http_tokens = "required"`, and check again before you apply: at hop limit 1 that edit cuts pods off from IMDS.
  Use hop limit 2 while any workload still relies on it.
