version: 1
id: imds-open-unneeded
title: Pods reach IMDS, and no known workload needs it
severity: note
enabled: false
select: $.nodes[?(@.open_unneeded)]
explain: open_unneeded
message: pods on these nodes can use the node role, and no known workload needs IMDS
description: |
  For teams on their way to closing IMDS. The rule is off by default, because hopcheck may not see all your
  workloads. Turn it on in `hopcheck.toml`:

  ```toml
  [rules]
  imds-open-unneeded = "on"
  ```

  ## Remedy

  Make sure that none of your own applications uses the node role. Then run `hopcheck fix --strategy close`.
  That also passes Checkov's CKV_AWS_341, so remove any skip comment for it.
