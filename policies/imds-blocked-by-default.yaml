version: 1
id: imds-blocked-by-default
title: Pods cannot reach IMDS, and nobody chose that
severity: warning
select: $.nodes[?(@.verdict == 'blocked-by-default')]
explain: verdict
message: pods on these nodes cannot reach IMDS, through a default that nobody chose
fix: [launch-template, pin]
description: |
  The hop limit is 1 because EKS, the image, the account, Karpenter or a module says so. No workload that hopcheck found
  relies on IMDS, but one that is deployed some other way and uses the node role will fail here.

  ## Example

  ```hcl
  resource "aws_eks_node_group" "general" {
    ami_type = "AL2023_x86_64_STANDARD"
    # no launch_template
  }
  ```

  ## Remedy

  Decide, and write the decision down. A plain `hopcheck fix` changes nothing for this warning.

  - No pod needs IMDS: list the address under `no_imds_needed` in `hopcheck.toml`, which touches no node. Or write hop
    limit 1 into the source with `hopcheck fix --strategy pin`.
  - Some pod does: `hopcheck fix --strategy launch-template` raises the limit to 2.
  - You do not know: check a dump of the cluster together with the root.

    ```sh
    kubectl get deployments,daemonsets,statefulsets,cronjobs,pods,serviceaccounts,configmaps -A -o yaml > cluster.yaml
    hopcheck check . cluster.yaml
    ```
