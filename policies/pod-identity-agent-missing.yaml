version: 1
id: pod-identity-agent-missing
title: A workload uses Pod Identity, and no agent was found
severity: warning
select: $.workloads[?(@.agent_missing)]
explain: agent_missing
message: "{title} uses Pod Identity, but no Pod Identity agent was found"
fix: [identity]
description: |
  An association points the pod's AWS SDK at an agent on the node. Without the agent the SDK fails there, and does not
  fall back to IMDS at any hop limit. EKS Auto Mode has the agent built in.

  If the name of one of the cluster's add-ons is unknown, that may be the agent. The finding is then `likely`, and has
  no patch.

  ## Remedy

  Add the agent, as `hopcheck fix` does. If another root installs it, check both roots together.

  ```hcl
  resource "aws_eks_addon" "pod_identity_agent" {
    cluster_name = aws_eks_cluster.main.name
    addon_name   = "eks-pod-identity-agent"
  }
  ```
