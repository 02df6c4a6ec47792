version: 1
id: production-hop-limit
title: Production nodes keep pods away from IMDS
select: $.nodes[?(@.cluster =~ '^prod')]
require:
  - path: hop_limit
    equals: 1
  - path: http_tokens
    equals: required
message: pods in {cluster} can use the node role (hop limit {hop_limit}, tokens {http_tokens})
description: |
  In production every workload has its own role, so no pod may reach the node's. Hop limit 1 does that only while
  tokens are required.
