version: 1
id: node-role-not-admitted
title: The cluster would not admit the role of these nodes
severity: error
escalate:
  when: "@.severity.role_not_admitted == 'warning'"
  to: warning
select: $['clusters','nodes'][?(@.role_not_admitted)]
explain: role_not_admitted
message: "{summary.role_not_admitted}"
fix: [edit]
description: |
  EKS admits the role of a managed group by itself. The role of self-managed and Karpenter nodes needs an access entry
  or a row of `aws-auth`. Without one the apply succeeds, and the instances never become nodes.

  hopcheck looks for entries and rows in every checked root and manifest, and in the EKS module and its submodules. If
  it finds none, they may be made elsewhere, so that is only a warning. There is no warning if the cluster is not in a
  checked root. If the role is not in one, there is a warning only if your files admit other nodes to the cluster.

  ## Example

  ```hcl
  resource "aws_eks_access_entry" "karpenter_nodes" {
    cluster_name  = module.eks.cluster_name
    principal_arn = aws_iam_role.karpenter_nodes.arn
  }
  ```

  ## Remedy

  | Cause | Instead |
  |---|---|
  | The entry is `STANDARD`, which is the default | `type = "EC2_LINUX"` |
  | The entry of Windows nodes is not `EC2_WINDOWS` | That type, on a role that no Linux nodes share |
  | Two entries for one role, or one beside EKS's own for a managed group of the EKS module | Keep one; the EKS module's submodules take `create_access_entry = false` |
  | The entry or the row names the instance profile | The role's ARN |
  | The ARN in `aws-auth` has a path | The ARN without it |
  | No entry, and no row either, or the cluster's `authentication_mode` ignores `aws-auth` | Add an entry |
